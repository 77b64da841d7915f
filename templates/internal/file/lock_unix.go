//go:build unix

package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Record locks are the only kind of file lock that every Unix has. Linux and macOS
// also have a form that belongs to an open file instead of to the whole process,
// and that excludes the classic form. It is used wherever the kernel accepts it.

// SetOpenFileLock is F_OFD_SETLK, or zero if the system does not have it.
var SetOpenFileLock = map[string]int{"linux": 37, "android": 37, "darwin": 90}[runtime.GOOS]

// setLock locks or unlocks some bytes, without waiting.
func (f *File) setLock(kind int16, start, n int64) error {
	lock := &syscall.Flock_t{Type: kind, Start: start, Len: n}
	if SetOpenFileLock != 0 {
		if err := syscall.FcntlFlock(f.FD.Fd(), SetOpenFileLock, lock); !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
	return f.setProcessLock(lock)
}

func (unix) Lock(f *File, start, n int64) (locked bool, err error) {
	err = f.setLock(syscall.F_WRLCK, start, n)
	if err == nil || errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EINTR) {
		return err == nil, nil
	}
	return false, Sys.Explain(os.NewSyscallError("fcntl", err))
}

// Unlock can fail only if the kernel has no memory to split a lock. The bytes
// then stay locked until the file is closed, which admits no one wrongly.
func (unix) Unlock(f *File, start, n int64) { _ = f.setLock(syscall.F_UNLCK, start, n) }

func (unix) LockFile(name string, limit wait.Limit) (unlock func(), err error) {
	err = wait.Retry(limit, func() (err error) {
		unlock, err = tryLockFile(name)
		return err
	})
	return unlock, err
}

func tryLockFile(name string) (func(), error) {
	f, err := OpenDescriptor(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	made := err == nil
	if errors.Is(err, fs.ErrExist) {
		f, err = openLockFile(name)
	} else if err != nil {
		err = fmt.Errorf("cannot write in %s: %w", filepath.Dir(name), err)
	}
	if err != nil {
		return nil, err
	}
	unlock, err := f.LockAt(name)
	if err == nil {
		return func() {
			_ = os.Remove(name) // If the file stays, the next holder uses it.
			unlock()
			Sys.Close(f)
		}, nil
	}
	if made && !errors.As(err, new(wait.Obstacle)) {
		_ = os.Remove(name) // Locks do not work here, so no one can be holding the file.
	}
	Sys.Close(f)
	return nil, err
}

// openLockFile opens a lock's file that another caller has made.
func openLockFile(name string) (f *File, err error) {
	info, err := os.Lstat(name)
	switch {
	case err != nil:
	case !info.Mode().IsRegular() || info.Size() != 0:
		return nil, fmt.Errorf("%w: %s should be an empty file, and is not; delete it", fs.ErrPermission, name)
	case Sys.Owner(info) != Sys.User():
		// Its maker may be another user who has our ID in their own container.
		return nil, wait.For("%s, which is another user's (%w); if no process is creating or removing the file, delete it", name, fs.ErrPermission)
	default:
		f, err = OpenDescriptor(name, os.O_RDWR)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, wait.For("a turn at %s", name)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", name, base.WithoutPath(err))
	}
	return f, nil
}
