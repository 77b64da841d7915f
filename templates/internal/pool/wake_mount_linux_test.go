//go:build sema_faults

package pool

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// The waiter has the pool's file and nothing beside it, as `docker -v FILE:FILE` gives.
func TestWaiterWithOnlyTheFileIsWoken(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		_, path, permit := newHeldPool(t, 1)
		bound := testenv.Write(t, filepath.Join(t.TempDir(), "bound"), "")
		sematest.Must(t, syscall.Mount(path, bound, "", syscall.MS_BIND, ""))
		defer func() { sematest.Must(t, syscall.Unmount(bound, syscall.MNT_DETACH)) }()
		waiter := startSleeper(t, bound, 1, func(cmd *exec.Cmd) {
			cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWIPC}
		})
		sematest.Must(t, permit.Release())
		waiter.wantWoken("served")
		waiter.Finish()
	})
}
