package pool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/file"
)

// From fcntl.h. Only these locks, which belong to an open file, can be used on a
// folder: any part of the program may open and close that.
const (
	getFolderLock = 36 // F_OFD_GETLK
	setFolderLock = 37 // F_OFD_SETLK
)

type linuxFolders struct{}

func init() { folders = linuxFolders{} }

// checkFileSystem refuses those on which Linux makes a flock a lock on every byte.
// Each user's flock would then keep the others from all permits. The numbers are from linux/magic.h.
func (linuxFolders) checkFileSystem(f *file.File) error {
	var stat syscall.Statfs_t
	if syscall.Fstatfs(int(f.FD.Fd()), &stat) != nil { // Nothing is at stake but the error's text: such a pool admits too few.
		return nil
	}
	name := "SMB"
	switch uint32(stat.Type) { //nolint:unconvert // The field's type differs by port.
	case 0x6969:
		name = "NFS"
	case 0x517b, 0xff534d42, 0xfe534d42:
	default:
		return nil
	}
	return fmt.Errorf("%w: the file is on %s, where a pool's locks conflict with each other; put it on a local file system, such as /run or /tmp", errors.ErrUnsupported, name)
}

func (linuxFolders) open(dir string) (*os.File, error) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrPermission) { // A folder that may not be read cannot be locked.
		return nil, nil
	} else if err != nil {
		return nil, file.Sys.Explain(err)
	}
	closeFolder := func(folder *os.File) { _ = folder.Close() } // It was only read.
	folder, err := system.raised(os.NewFile(uintptr(fd), dir), closeFolder)
	if err != nil {
		closeFolder(folder)
		return nil, err
	}
	return folder, nil
}

func (linuxFolders) lock(n *nameLock) error {
	err := syscall.FcntlFlock(n.folder.Fd(), setFolderLock, &syscall.Flock_t{Type: syscall.F_RDLCK, Start: n.own, Len: 1})
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) { // No one here can lock a folder.
		n.close()
		n.folder = nil
		return nil
	} else if err != nil {
		return explainFolderLock(err)
	}
	if err = n.checkOthers(); err != nil {
		folders.unlock(n)
	}
	return err
}

// checkOthers fails if any byte of the name's range is locked, but for the file's own.
func (n *nameLock) checkOthers() error {
	lock, err := n.lockIn(n.start, n.start+nameRange)
	if n.isShared = lock.Start == n.own && lock.Len == 1; n.isShared {
		if lock, err = n.lockIn(n.start, n.own); err == nil && lock.Type == syscall.F_UNLCK {
			lock, err = n.lockIn(n.own+1, n.start+nameRange)
		}
	}
	switch {
	case err != nil, lock.Type == syscall.F_UNLCK:
		return err
	case lock.Len == 1:
		return errEarlierPool
	}
	// Such a lock could hide an earlier pool's.
	return fmt.Errorf("%w: another program has a record lock on the pool's folder; wait until it lets go, or use another folder", ErrBusy)
}

// lockIn returns a lock that another descriptor has on the folder, from start up to end. If there is none, its type is F_UNLCK.
func (n *nameLock) lockIn(start, end int64) (syscall.Flock_t, error) {
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: start, Len: end - start}
	if start < end {
		if err := syscall.FcntlFlock(n.folder.Fd(), getFolderLock, &lock); err != nil {
			return syscall.Flock_t{}, explainFolderLock(err)
		}
	}
	if start == end || lock.Type == syscall.F_UNLCK {
		return syscall.Flock_t{Type: syscall.F_UNLCK}, nil
	}
	return lock, nil
}

func explainFolderLock(err error) error {
	return fmt.Errorf("cannot lock the pool's folder: %w", file.Sys.Explain(os.NewSyscallError("fcntl", err)))
}

func (linuxFolders) isShared(n *nameLock) bool {
	lock, err := n.lockIn(n.own, n.own+1)
	return err == nil && lock.Type != syscall.F_UNLCK
}

func (linuxFolders) unlock(n *nameLock) {
	_ = syscall.FcntlFlock(n.folder.Fd(), setFolderLock, &syscall.Flock_t{Type: syscall.F_UNLCK, Start: n.own, Len: 1}) // A lock that stays admits no one wrongly.
}

func (linuxFolders) pathOf(f *file.File) string {
	path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(f.FD.Fd()))) // Without /proc there is no telling.
	if f.IsDeleted() {
		return strings.TrimSuffix(path, " (deleted)")
	}
	return path
}
