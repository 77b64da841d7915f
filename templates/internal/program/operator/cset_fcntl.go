//go:build aix || (solaris && !illumos)

package operator

import (
	"errors"
	"os"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/file"
)

// tryCLock takes the exclusive lock of sema_impl.c, unless another's lock is in the way.
// Where there is no flock, that is a record lock on the whole file.
func tryCLock(f *file.File) (locked bool, err error) {
	err = syscall.FcntlFlock(f.FD.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EINTR) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("fcntl", err)
}

// isCLocked reports whether any process has a lock on the file.
func isCLocked(f *file.File) (bool, error) {
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	err := syscall.FcntlFlock(f.FD.Fd(), syscall.F_GETLK, &lock)
	return lock.Type != syscall.F_UNLCK, os.NewSyscallError("fcntl", err)
}
