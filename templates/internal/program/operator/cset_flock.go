//go:build unix && !aix && (!solaris || illumos)

package operator

import (
	"errors"
	"os"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/file"
)

// tryCLock takes the exclusive lock of sema_impl.c, unless another's lock is in the way.
func tryCLock(f *file.File) (locked bool, err error) {
	err = syscall.Flock(int(f.FD.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("flock", err)
}

// isCLocked reports whether any process has a lock on the file. The only way to ask flock is to try.
func isCLocked(f *file.File) (bool, error) {
	if locked, err := tryCLock(f); !locked {
		return true, err
	}
	return false, os.NewSyscallError("flock", syscall.Flock(int(f.FD.Fd()), syscall.LOCK_UN))
}
