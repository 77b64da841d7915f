package pool

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sys"
)

// From fcntl.h. Only these locks, which belong to an open file, can be used on a
// folder: any part of the program may open and close that.
const (
	getFolderLock = 36 // F_OFD_GETLK
	setFolderLock = 37 // F_OFD_SETLK
)

// nameRange is the bytes for each name. The rest of an offset's 62 bits are from the name's hash.
const nameRange = 1 << 22

// On these file systems, from linux/magic.h, a flock is a lock on every byte. The flock that each
// process holds on an open pool would keep the others from all permits.
var remoteSystems = map[uint32]string{0x6969: "NFS", 0x517b: "SMB", 0xff534d42: "SMB", 0xfe534d42: "SMB"}

type linuxFolders struct{}

func init() { folders, duplicate = linuxFolders{}, duplicateHigh }

func duplicateHigh(fd int) (int, error) {
	other, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_DUPFD_CLOEXEC, lowestKept)
	if errno == syscall.EINVAL { // No number that high is allowed.
		errno = syscall.EMFILE
	}
	return int(other), sys.Error("fcntl", errno)
}

// open goes by the path as it was given. A process can work in a folder that it could not reach from the root.
func (linuxFolders) open(n *nameLock, path string, f *file.File) error {
	var stat syscall.Statfs_t
	_ = syscall.Fstatfs(int(f.FD.Fd()), &stat)                    // If this fails, a remote pool admits too few, but never too many.
	if remote := remoteSystems[uint32(stat.Type)]; remote != "" { //nolint:unconvert // The field's type differs by port.
		return fmt.Errorf("%w: the file is on %s, where a pool's locks conflict with each other; put it on a local file system, such as /run or /tmp", errors.ErrUnsupported, remote)
	}
	dir, name := filepath.Split(path)
	hash := fnv.New64a()
	hash.Write([]byte(name))
	n.start = int64(hash.Sum64()%(1<<40)) * nameRange
	n.own = n.start + int64(inodeOf(f.Info)%nameRange)

	fd, err := syscall.Open(dir+".", syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrPermission) { // A folder that may not be read cannot be locked.
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot open the pool's folder: %w", file.Sys.Explain(err))
	}
	n.folder = os.NewFile(uintptr(fd), dir)
	return nil
}

func (linuxFolders) lock(n *nameLock) error {
	_, err := n.fcntl(setFolderLock, syscall.F_RDLCK, n.own, n.own+1)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) { // No one here can lock a folder.
		n.close()
		n.folder = nil
		return nil
	}
	if err == nil && n.checkFree(n.start, n.start+nameRange) == nil { // Most often no one else has the pool open.
		return nil
	}
	for _, others := range [][2]int64{{n.start, n.own}, {n.own + 1, n.start + nameRange}} {
		if err == nil && others[0] < others[1] {
			err = n.checkFree(others[0], others[1])
		}
	}
	if err != nil {
		folders.unlock(n)
	}
	return err
}

// checkFree fails if another descriptor has locked any of the folder's bytes from start up to end.
func (n *nameLock) checkFree(start, end int64) error {
	switch lock, err := n.fcntl(getFolderLock, syscall.F_WRLCK, start, end); {
	case err != nil, lock.Type == syscall.F_UNLCK:
		return err
	case lock.Len == 1:
		return errEarlierPool
	}
	// Such a lock could hide an earlier pool's.
	return fmt.Errorf("%w: another program has a record lock on the pool's folder; wait until it lets go, or use another folder", ErrBusy)
}

func (n *nameLock) fcntl(command int, kind int16, start, end int64) (syscall.Flock_t, error) {
	lock := syscall.Flock_t{Type: kind, Start: start, Len: end - start}
	if err := syscall.FcntlFlock(n.folder.Fd(), command, &lock); err != nil {
		return lock, fmt.Errorf("cannot lock the pool's folder: %w", file.Sys.Explain(err))
	}
	return lock, nil
}

func (linuxFolders) isShared(n *nameLock) bool {
	return errors.Is(n.checkFree(n.own, n.own+1), ErrBusy)
}

func (linuxFolders) unlock(n *nameLock) {
	_, _ = n.fcntl(setFolderLock, syscall.F_UNLCK, n.own, n.own+1) // A lock that stays admits no one wrongly.
}

func (linuxFolders) pathOf(f *file.File) string {
	path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(f.FD.Fd()))) // Without /proc there is no telling.
	if f.IsDeleted() {
		return strings.TrimSuffix(path, " (deleted)")
	}
	return path
}
