//go:build unix && sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const errFileExists = syscall.EEXIST

func currentUser() uint32 { return uint32(os.Geteuid()) }

func fileOwner(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// linkCount returns how many names the file has, or -1 if it cannot tell.
func linkCount(fd *os.File) int {
	info, err := fd.Stat()
	if err != nil {
		return -1
	}
	return int(info.Sys().(*syscall.Stat_t).Nlink)
}

// openNoFollow opens for reading and writing. It neither follows a symbolic
// link nor hangs on a FIFO, as others can plant both in a shared folder.
func openNoFollow(path string, flag int) (*os.File, error) {
	fd, err := os.OpenFile(path, flag|os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o600)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		return fd, withoutPath(err)
	}
	if info, statErr := os.Lstat(path); statErr == nil && info.Mode()&fs.ModeSymlink != 0 {
		return nil, fmt.Errorf("%w: it is a symbolic link: %w", ErrMismatch, withoutPath(err))
	} else if statErr == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%w: it is not a regular file: %w", ErrMismatch, withoutPath(err))
	}
	return nil, withoutPath(err)
}

func mapShared(fd *os.File, size int) ([]byte, error) {
	mem, err := syscall.Mmap(int(fd.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return mem, os.NewSyscallError("mmap", err)
}

func unmapShared(mem []byte) { _ = syscall.Munmap(mem) } // It fails only for memory that is not a mapping.

// publishFile renames draft to path, which must not exist.
func publishFile(draft, path string) error {
	err := os.Link(draft, path)
	if err == nil {
		_ = os.Remove(draft) // If the draft stays, the next holder of the lock removes it.
		return nil
	}
	// Android and some file systems have no hard links.
	// There the lock must do, though it keeps out only this user's processes.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		if _, err = os.Lstat(path); err == nil {
			return errFileExists
		}
		err = os.Rename(draft, path)
	}
	return errors.Unwrap(err)
}

func deleteFile(path string) error { return os.Remove(path) }

// Record locks are the only kind that every Unix has. They belong to a whole
// process, so its goroutines take turns.
var recordLockTurn sync.Mutex

func setRecordLock(fd *os.File, kind int16) error {
	conn, err := fd.SyscallConn()
	if err != nil {
		return err
	}
	if closed := conn.Control(func(fd uintptr) {
		for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
			err = syscall.FcntlFlock(fd, syscall.F_SETLKW, &syscall.Flock_t{Type: kind})
		}
	}); closed != nil {
		return fs.ErrClosed
	}
	return os.NewSyscallError("fcntl", err)
}

// lockFile takes the lock called name. The file exists only while it is held,
// or if its holder was killed.
func lockFile(name string) (unlock func(), err error) {
	recordLockTurn.Lock()
	for {
		fd, held, err := tryLockFile(name)
		if held {
			return func() {
				_ = os.Remove(name) // If the file stays, the next holder uses it.
				_ = fd.Close()
				recordLockTurn.Unlock()
			}, nil
		}
		if fd != nil {
			_ = fd.Close()
		}
		if err != nil {
			recordLockTurn.Unlock()
			return nil, err
		}
	}
}

// tryLockFile reports false if the last holder deleted the file meanwhile.
func tryLockFile(name string) (fd *os.File, held bool, err error) {
	fd, err = openNoFollow(name, os.O_CREATE|os.O_EXCL)
	made := err == nil
	if errors.Is(err, fs.ErrExist) {
		if fd, err = openNoFollow(name, 0); errors.Is(err, fs.ErrNotExist) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, fmt.Errorf("lock file %s: %w", name, err)
		}
	}
	if err != nil {
		return nil, false, fmt.Errorf("cannot write in %s: %w", filepath.Dir(name), explainFileError(err))
	}
	opened, err := fd.Stat()
	if err != nil {
		return fd, false, err
	}
	if !made && (fileOwner(opened) != currentUser() || opened.Size() != 0) {
		return fd, false, fmt.Errorf("%w: %s is not this user's lock file", fs.ErrPermission, name)
	}
	if err := setRecordLock(fd, syscall.F_WRLCK); err != nil {
		if made {
			_ = os.Remove(name) // Locks do not work here, so no one can be holding the file.
		}
		return fd, false, err
	}
	named, err := os.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return fd, false, nil
	}
	return fd, err == nil && os.SameFile(opened, named), err
}

// explainFileError names the limit behind a failure to make or map a file.
func explainFileError(err error) error {
	var limit string
	switch err = withoutPath(err); {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		limit = "the file system that holds the set's file is full"
	case errors.Is(err, syscall.EFBIG):
		limit = "the set's file is over the limit on file size (ulimit -f)"
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		limit = "the limit on open files (ulimit -n) is reached"
	case errors.Is(err, syscall.ENOMEM):
		limit = "the limit on memory or mappings (ulimit -v; on Linux, vm.max_map_count) is reached"
	default:
		return err
	}
	return fmt.Errorf("%w: %w: %s", ErrExhausted, err, limit)
}

// callError describes a failed call. It returns nil if errno is zero.
func callError(call string, errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return os.NewSyscallError(call, errno)
}
