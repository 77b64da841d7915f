//go:build linux && sema_faults

package faults

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// refuseSharedWakeUps makes FUTEX_WAKE fail on this thread. Go's own futexes are
// private, and so are not affected. The error is one at which glibc does not abort.
func refuseSharedWakeUps() error {
	const wake = 1
	const load, skipUnless, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	operation := uint32(24) // The offset in struct seccomp_data of the second argument's low half.
	if cpu.IsBigEndian {
		operation += 4
	}
	rules := []unix.SockFilter{
		{Code: load, K: 0},
		{Code: skipUnless, K: syscall.SYS_FUTEX, Jf: 3},
		{Code: load, K: operation},
		{Code: skipUnless, K: wake, Jf: 1},
		{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(syscall.EINVAL)},
		{Code: give, K: unix.SECCOMP_RET_ALLOW},
	}
	filter := unix.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if _, _, errno := syscall.Syscall(syscall.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	if _, _, errno := syscall.Syscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(new(uint32))), wake, 1); errno != syscall.EINVAL {
		return errors.New("the filter lets a wake-up through")
	}
	return nil
}

// An error must mean that nothing was given back, or a caller that retries admits two holders.
func TestFileFailedWakeUpPostsOnce(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path, ctx := filepath.Join(dir, "file"), sematest.Context(t)
		m := k.mustOpen(t, path)
		giveBack, err := m.take(ctx)
		sematest.Must(t, err)
		served := make(chan error, 1)
		go func() {
			_, err := m.take(ctx)
			served <- err
		}()
		if pool, ok := m.(poolAsMutex); ok {
			wantStatus(t, pool.Pool, sema.PoolStatus{Size: 1, Held: 1, Waiting: 1})
		} else if sema.Via == "futex" {
			sematest.Eventually(t, "a sleeper", func() bool { return wordInFile(t, path, offsetOfWaiters) != 0 })
		}
		time.Sleep(sematest.Brief)

		var filterErr error
		onDoomedThread(func() {
			filterErr = refuseSharedWakeUps()
			err = giveBack()
		})
		sematest.Must(t, filterErr)
		if err != nil {
			t.Logf("trying again after: %v", err)
			sematest.Must(t, giveBack())
		}
		sematest.Must(t, <-served)
		wantTimeOut(t, "a second taker", m)
	})
}
