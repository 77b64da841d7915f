//go:build linux && sema_faults && sema_sysv && sema_permits

package sema

import (
	"path/filepath"
	"syscall"
	"testing"
)

// The kernel gives a thread in another IPC namespace the same error as for a set that has gone.
func TestFileOutlivesACallFromAnotherNamespace(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path := filepath.Join(dir, "file")
		m := k.mustOpen(t, path)
		var unshareErr error
		var calls map[string]error
		onDoomedThread(func() {
			if unshareErr = syscall.Unshare(syscall.CLONE_NEWIPC); unshareErr == nil {
				calls = everyCallOn(m)
			}
		})
		semMust(t, unshareErr)
		for call, err := range calls {
			// A pool's permits are not System V semaphores, so they work from anywhere.
			if failed := err != nil; failed != (k.name == "set") {
				t.Errorf("%s from another namespace returned %v", call, err)
			}
		}
		if mark := wordInFile(t, path, offsetOfRemoved); mark != 0 {
			t.Errorf("the header is marked %d", mark)
		}
		semMust(t, takeAndGiveBack(m))
		again, err := k.open(path)
		semMust(t, err)
		semMust(t, again.Close())
	})
}
