//go:build unix && sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Record locks are the only kind of file lock that every Unix has. Linux and macOS
// also have a form that belongs to an open file instead of to the whole process,
// and that excludes the older form. It is used wherever the kernel accepts it.

// fcntlSetOpenFileLock is F_OFD_SETLK, or zero if the system does not have it.
var fcntlSetOpenFileLock = map[string]int{"linux": 37, "android": 37, "darwin": 90}[runtime.GOOS]

// withDescriptor calls fn with the file's descriptor, which stays open meanwhile.
func withDescriptor(fd *os.File, fn func(fd uintptr) error) (err error) {
	conn, _ := fd.SyscallConn() // It fails only for a nil file.
	if conn.Control(func(fd uintptr) { err = fn(fd) }) != nil {
		return fs.ErrClosed
	}
	return err
}

// fcntlLock makes a call on a record lock: forOpenFile if the system has that, or else forProcess.
func fcntlLock(fd *os.File, forOpenFile, forProcess int, lock *syscall.Flock_t) error {
	return os.NewSyscallError("fcntl", withDescriptor(fd, func(fd uintptr) error {
		if fcntlSetOpenFileLock != 0 {
			if err := syscall.FcntlFlock(fd, forOpenFile, lock); !errors.Is(err, syscall.EINVAL) {
				return err
			}
		}
		return syscall.FcntlFlock(fd, forProcess, lock)
	}))
}

func isLockBusy(err error) bool {
	return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EINTR)
}

// setRecordLock locks or unlocks a whole file. If another holds the lock, it returns errSemWaiting.
func setRecordLock(fd *os.File, kind int16) error {
	err := fcntlLock(fd, fcntlSetOpenFileLock, syscall.F_SETLK, &syscall.Flock_t{Type: kind})
	if isLockBusy(err) {
		return fmt.Errorf("%w the process that has locked %s, which may be stopped", errSemWaiting, fd.Name())
	}
	return err
}

// semTurns holds a key for each file that a goroutine has locked or is about to.
// The older record locks do not keep one process's goroutines apart.
var semTurns sync.Map

// takeTurn claims the file that info describes, or the one called name in that folder.
func takeTurn(info fs.FileInfo, name string) (endTurn func(), err error) {
	stat := info.Sys().(*syscall.Stat_t)
	key := [3]any{stat.Dev, stat.Ino, name}
	if _, taken := semTurns.LoadOrStore(key, true); taken {
		return nil, fmt.Errorf("%w another goroutine that has locked the set", errSemWaiting)
	}
	return func() { semTurns.Delete(key) }, nil
}

// lock locks the set's file, or returns errSemWaiting. The lock must be held
// only briefly, because a Post near MaxValue waits for it.
func (f *semFile) lock() (unlock func(), err error) {
	endTurn, err := takeTurn(f.info, "")
	if err != nil {
		return nil, err
	}
	if err := setRecordLock(f.fd, syscall.F_WRLCK); err != nil {
		endTurn()
		return nil, err
	}
	return func() {
		_ = setRecordLock(f.fd, syscall.F_UNLCK) // Unlocking cannot fail if locking worked.
		endTurn()
	}, nil
}

// lockFile takes the lock called name. The file exists only while the lock is
// held, or after its holder was killed.
func lockFile(name string, deadline time.Time) (unlock func(), err error) {
	dir, base := filepath.Split(name)
	folder, err := os.Stat(dir + ".")
	if err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", filepath.Dir(name), withoutPath(err))
	}
	err = semRetry(deadline, func() error {
		endTurn, err := takeTurn(folder, base)
		if err != nil {
			return err
		}
		fd, err := tryLockFile(name)
		if err != nil {
			endTurn()
			return err
		}
		unlock = func() {
			_ = os.Remove(name) // If the file stays, the next holder uses it.
			closeLocked(fd)
			endTurn()
		}
		return nil
	})
	return unlock, err
}

// closeLocked unlocks first, since a child that is just being started has the file open too.
func closeLocked(fd *os.File) {
	_ = setRecordLock(fd, syscall.F_UNLCK)
	_ = fd.Close()
}

func tryLockFile(name string) (*os.File, error) {
	fd, err := openNoFollow(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	made := err == nil
	if errors.Is(err, fs.ErrExist) {
		fd, err = openLockFile(name)
	} else if err != nil {
		err = fmt.Errorf("cannot write in %s: %w", filepath.Dir(name), explainFileError(err))
	}
	if err != nil {
		return nil, err
	}
	if err = setRecordLock(fd, syscall.F_WRLCK); err == nil {
		// The last holder may have deleted the file between our open and our lock.
		opened, _ := fd.Stat()
		if named, _ := os.Lstat(name); os.SameFile(opened, named) {
			return fd, nil
		}
		err = fmt.Errorf("%w a turn at %s", errSemWaiting, name)
	} else if made && !errors.Is(err, errSemWaiting) {
		_ = os.Remove(name) // Locks do not work here, so no one can be holding the file.
	}
	closeLocked(fd)
	return nil, err
}

// openLockFile opens a lock's file that another caller has made.
func openLockFile(name string) (*os.File, error) {
	info, err := os.Lstat(name)
	var fd *os.File
	switch {
	case err != nil:
	case !info.Mode().IsRegular() || info.Size() != 0:
		return nil, fmt.Errorf("%w: %s is not a lock file; delete it", fs.ErrPermission, name)
	case fileOwner(info) != currentUser():
		// Its maker may be another user who has our ID in their own container.
		return nil, fmt.Errorf("%w %s, which is another user's (%w); if no process is creating or removing the set, delete it", errSemWaiting, name, fs.ErrPermission)
	default:
		fd, err = openNoFollow(name, os.O_RDWR)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w a turn at %s", errSemWaiting, name)
	} else if err != nil {
		return nil, fmt.Errorf("lock file %s: %w", name, explainFileError(err))
	}
	return fd, nil
}
