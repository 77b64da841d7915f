package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// From winerror.h and winbase.h.
const (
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
	kernel32       = syscall.NewLazyDLL("kernel32.dll")
	procLockFile   = kernel32.NewProc("LockFile")
	procUnlockFile = kernel32.NewProc("UnlockFile")
)

// windows implements [System], which documents its methods.
type windows struct{}

func init() { Sys, errPathTaken = windows{}, fmt.Errorf("%w", syscall.ERROR_ALREADY_EXISTS) }

func (windows) openOrReuse(path string, flag int) (*os.File, error) { return Sys.Open(path, flag) }
func (windows) Close(f *File)                                       { _ = f.FD.Close() } // Nothing is buffered, so nothing can be lost.
func (windows) User() uint32                                        { return 0 }
func (windows) Owner(fs.FileInfo) uint32                            { return 0 }
func (windows) FileID(fs.FileInfo) (device, inode uint64)           { return 0, 0 }

func (windows) LinkCount(fd *os.File) (int, error) {
	var info syscall.ByHandleFileInformation
	err := syscall.GetFileInformationByHandle(syscall.Handle(fd.Fd()), &info)
	return int(info.NumberOfLinks), os.NewSyscallError("GetFileInformationByHandle", err)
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

// Open lets others rename the file.
func (windows) Open(path string, flag int) (*os.File, error) {
	access := uint32(syscall.GENERIC_READ)
	if flag&os.O_RDWR != 0 {
		access = fileAccessBoth
	}
	if flag&os.O_CREATE != 0 {
		return openWin32File(path, access, fileShareAll, syscall.CREATE_NEW, 0)
	}
	return openWin32File(path, access, fileShareAll, syscall.OPEN_EXISTING, syscall.FILE_FLAG_BACKUP_SEMANTICS)
}

// Identify describes the file at path, for os.SameFile. After os.Lstat, that would
// open the file again without sharing it, which can fail while it is mapped.
func (windows) Identify(path string) (fs.FileInfo, error) {
	fd, err := Sys.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = fd.Close() }() // The file was only looked at.
	return fd.Stat()
}

func (windows) Map(fd *os.File, size int) ([]byte, error) {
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

func (windows) Unmap(mem []byte) {
	_ = syscall.UnmapViewOfFile(uintptr(unsafe.Pointer(&mem[0]))) // It fails only for an address that is not a view.
}

// whileFileBusy repeats a step of renaming or deleting. A virus scanner or an indexer
// may hold any file for a moment, and Windows then gives one of two errors. Either
// may also be lasting, so the wait is short, and ends with the error as it came.
func whileFileBusy(try func() error) (err error) {
	_ = wait.Retry(wait.Within(2*time.Second), func() error {
		if err = try(); errors.Is(err, syscall.ERROR_ACCESS_DENIED) || errors.Is(err, errSharingViolation) {
			return wait.For("a scanner")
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

func (windows) publish(draft, path string) error {
	from, err := syscall.UTF16PtrFromString(draft)
	if err != nil {
		return err
	}
	to, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	if err = whileFileBusy(func() error { return syscall.MoveFile(from, to) }); errors.Is(err, syscall.ERROR_ALREADY_EXISTS) {
		return errPathTaken
	}
	return err
}

// checkDeletable asks for the right to delete the file at path. That is refused
// while another program has it open without sharing that right.
func (windows) checkDeletable(path, _ string) error { return openToDelete(path, 0) }

// Delete frees the name at once. A mapped file cannot be deleted, so it
// is moved aside, to vanish when its last user closes it.
func (windows) Delete(path string) error {
	aside := filepath.Join(filepath.Dir(path), fmt.Sprintf(".sema-%016x.old", NewToken()))
	if err := Sys.publish(path, aside); err != nil {
		return err
	}
	return openToDelete(aside, fileFlagDeleteOnClose)
}

func (windows) Absolute(path string) string {
	path, _ = filepath.Abs(path) // If that fails, the watcher never finds anything at the path.
	return path
}

func (windows) Lock(f *File, start, n int64) (locked bool, err error) {
	ok, _, err := procLockFile.Call(f.FD.Fd(), uintptr(start), 0, uintptr(n), 0)
	if uint32(ok) != 0 || errors.Is(err, errLockViolation) {
		return uint32(ok) != 0, nil
	}
	return false, os.NewSyscallError("LockFile", err)
}

func (windows) Unlock(f *File, start, n int64) {
	_, _, _ = procUnlockFile.Call(f.FD.Fd(), uintptr(start), 0, uintptr(n), 0) // It fails only for bytes that are not locked.
}

// LockFile takes the lock called name, by opening a file that it shares with no one.
func (windows) LockFile(name string, limit wait.Limit) (unlock func(), err error) {
	denied := 0
	err = wait.Retry(limit, func() error {
		fd, err := openWin32File(name, fileAccessBoth, 0, syscall.OPEN_ALWAYS, fileFlagDeleteOnClose)
		switch {
		case err == nil:
			unlock = func() { _ = fd.Close() }
			return nil
		case errors.Is(err, errSharingViolation), errors.Is(err, errDeletePending):
		case errors.Is(err, syscall.ERROR_ACCESS_DENIED) && denied < 50:
			denied++ // Windows also says this while the last holder's file is being deleted.
		default:
			return fmt.Errorf("cannot write in %s: %w", filepath.Dir(name), Sys.Explain(err))
		}
		return wait.For("the process that has locked %s, which may be stopped", name)
	})
	return unlock, err
}

func (windows) Explain(err error) error {
	err = base.WithoutPath(err)
	if errors.Is(err, errDiskFull) {
		return base.Caused(fmt.Errorf("%w: %w", err, errNoRoom), base.ErrExhausted)
	} else if errors.Is(err, errLockViolation) { // On Windows a lock keeps others from reading.
		return wait.For("the program that has locked the file")
	}
	return err
}
