//go:build sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
	"unsafe"
)

// From winerror.h and winbase.h.
const (
	errFileExists       = syscall.ERROR_ALREADY_EXISTS
	errSharingViolation = syscall.Errno(32)
	errLockViolation    = syscall.Errno(33)
	errDiskFull         = syscall.Errno(112)
	errDeletePending    = syscall.Errno(303)

	fileAccessBoth        = syscall.GENERIC_READ | syscall.GENERIC_WRITE
	fileAccessDelete      = 0x00010000
	fileFlagDeleteOnClose = 0x04000000
	fileShareAll          = syscall.FILE_SHARE_READ | syscall.FILE_SHARE_WRITE | syscall.FILE_SHARE_DELETE
)

var (
	kernel32DLL    = syscall.NewLazyDLL("kernel32.dll")
	procLockFile   = kernel32DLL.NewProc("LockFile")
	procUnlockFile = kernel32DLL.NewProc("UnlockFile")
)

// Access lists, not owners, decide what a user may do here.
func currentUser() uint32          { return 0 }
func fileOwner(fs.FileInfo) uint32 { return 0 }

// linkCount returns how many names the file has, or -1 if it cannot tell.
func linkCount(fd *os.File) int {
	var info syscall.ByHandleFileInformation
	if syscall.GetFileInformationByHandle(syscall.Handle(fd.Fd()), &info) != nil {
		return -1
	}
	return int(info.NumberOfLinks)
}

func openWin32File(path string, access, share, disposition, flags uint32) (*os.File, error) {
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	h, err := syscall.CreateFile(name, access, share, nil, disposition, flags|syscall.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(h), path), nil
}

// openNoFollow lets others rename the file.
func openNoFollow(path string, flag int) (*os.File, error) {
	access := uint32(syscall.GENERIC_READ)
	if flag&os.O_RDWR != 0 {
		access = fileAccessBoth
	}
	if flag&os.O_CREATE != 0 {
		return openWin32File(path, access, fileShareAll, syscall.CREATE_NEW, 0)
	}
	return openWin32File(path, access, fileShareAll, syscall.OPEN_EXISTING, syscall.FILE_FLAG_BACKUP_SEMANTICS)
}

// Locks belong to a handle, so handles can be opened and closed freely.
func openOrReuse(path string, flag int) (*os.File, error) { return openNoFollow(path, flag) }

func (f *semFile) closeDescriptor() { _ = f.fd.Close() } // Nothing is buffered, so nothing can be lost.

// identify describes the file at path, for os.SameFile. After os.Lstat, that would
// open the file again without sharing it, which can fail while it is mapped.
func identify(path string) (fs.FileInfo, error) {
	fd, err := openNoFollow(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = fd.Close() }() // The file was only looked at.
	return fd.Stat()
}

func mapShared(fd *os.File, size int) ([]byte, error) {
	mapping, err := syscall.CreateFileMapping(syscall.Handle(fd.Fd()), nil, syscall.PAGE_READWRITE, 0, 0, nil)
	if err != nil {
		return nil, os.NewSyscallError("CreateFileMapping", err)
	}
	addr, err := syscall.MapViewOfFile(mapping, syscall.FILE_MAP_WRITE, 0, 0, uintptr(size))
	_ = syscall.CloseHandle(mapping) // The view keeps the mapping alive.
	if err != nil {
		return nil, os.NewSyscallError("MapViewOfFile", err)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&addr)), size), nil
}

func unmapShared(mem []byte) {
	_ = syscall.UnmapViewOfFile(uintptr(unsafe.Pointer(&mem[0]))) // It fails only for an address that is not a view.
}

// whileFileBusy repeats a step of renaming or deleting. A virus scanner or an indexer
// may hold any file for a moment, and Windows then gives one of two errors. Either
// may also be lasting, so the wait is short, and ends with the error as it came.
func whileFileBusy(try func() error) (err error) {
	_ = semRetry(time.Now().Add(2*time.Second), func() error {
		if err = try(); errors.Is(err, syscall.ERROR_ACCESS_DENIED) || errors.Is(err, errSharingViolation) {
			return semObstacle{err}
		}
		return nil
	})
	return err
}

// openToDelete opens the file at path with the right to delete it, and closes it.
func openToDelete(path string, flags uint32) error {
	return whileFileBusy(func() error {
		fd, err := openWin32File(path, fileAccessDelete, fileShareAll, syscall.OPEN_EXISTING, flags)
		if err != nil {
			return err
		}
		return fd.Close()
	})
}

// publishFile renames draft to path, which must not exist.
func publishFile(draft, path string) error {
	from, err := syscall.UTF16PtrFromString(draft)
	if err != nil {
		return err
	}
	to, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	return whileFileBusy(func() error { return syscall.MoveFile(from, to) })
}

// checkDeletable asks for the right to delete the file at path. That is refused
// while another program has it open without sharing that right.
func checkDeletable(path, _ string) error { return openToDelete(path, 0) }

// deleteFile frees the name at once. A mapped file cannot be deleted, so it
// is moved aside, to vanish when its last user closes it.
func deleteFile(path string) error {
	aside := filepath.Join(filepath.Dir(path), fmt.Sprintf(".sema-%016x.old", newSemHeader(1, 0, "").Token))
	if err := publishFile(path, aside); err != nil {
		return err
	}
	return openToDelete(aside, fileFlagDeleteOnClose)
}

func absolutePath(path string) string {
	path, _ = filepath.Abs(path) // If that fails, the watcher never finds anything at the path.
	return path
}

// lockBytes locks n bytes, unless any of them is locked already. LockFile never waits.
func (f *semFile) lockBytes(start, n int64) (locked bool, err error) {
	ok, _, err := procLockFile.Call(f.fd.Fd(), uintptr(start), 0, uintptr(n), 0)
	if uint32(ok) != 0 || errors.Is(err, errLockViolation) {
		return uint32(ok) != 0, nil
	}
	return false, os.NewSyscallError("LockFile", err)
}

func (f *semFile) unlockBytes(start, n int64) {
	_, _, _ = procUnlockFile.Call(f.fd.Fd(), uintptr(start), 0, uintptr(n), 0) // It fails only for bytes that are not locked.
}

// lockFile takes the lock called name, by opening a file that it shares with no one.
func lockFile(name string, deadline time.Time) (unlock func(), err error) {
	denied := 0
	err = semRetry(deadline, func() error {
		fd, err := openWin32File(name, fileAccessBoth, 0, syscall.OPEN_ALWAYS, fileFlagDeleteOnClose)
		switch {
		case err == nil:
			unlock = func() { _ = fd.Close() }
			return nil
		case errors.Is(err, errSharingViolation), errors.Is(err, errDeletePending):
		case errors.Is(err, syscall.ERROR_ACCESS_DENIED) && denied < 50:
			denied++ // Windows also says this while the last holder's file is being deleted.
		default:
			return fmt.Errorf("cannot write in %s: %w", filepath.Dir(name), explainFileError(err))
		}
		return semWaitingFor("the process that has locked %s, which may be stopped", name)
	})
	return unlock, err
}

// explainFileError names the limit behind a failure to make or map a file.
func explainFileError(err error) error {
	err = withoutPath(err)
	if errors.Is(err, errDiskFull) {
		return &semCausedError{fmt.Errorf("%w: %w", err, errSemNoRoom), ErrExhausted}
	}
	return err
}
