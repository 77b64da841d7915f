package file

import (
	"errors"
	"os"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Every user of a shared file holds a shared flock on it. The kernel keeps count,
// across containers, and drops the lock of a process that dies. Cleaners of
// temporary folders also spare a file that has such a lock.

// flock does nothing where a file system has no such call. The file then behaves as on other systems.
func (f *File) flock(how int) error {
	switch err := syscall.Flock(int(f.FD.Fd()), how|syscall.LOCK_NB); {
	case err == nil, errors.Is(err, errors.ErrUnsupported):
		return nil
	case errors.Is(err, syscall.EWOULDBLOCK), errors.Is(err, syscall.EINTR):
		return wait.For("the program that has locked %s with flock", f.Path)
	default:
		return Sys.Explain(os.NewSyscallError("flock", err))
	}
}

func (System) AddUser(f *File) error { return f.flock(syscall.LOCK_SH) }

// ExcludeUsers succeeds if the file has no users. It then gets none until DropUser.
func (System) ExcludeUsers(f *File) error { return f.flock(syscall.LOCK_EX) }

func (System) DropUser(f *File) { _ = f.flock(syscall.LOCK_UN) } // Closing the file drops the lock too.
