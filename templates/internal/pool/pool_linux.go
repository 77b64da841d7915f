package pool

import (
	"io/fs"
	"os"
	"syscall"
)

// From fcntl.h. Only these locks, which belong to an open file, can be used on a
// folder: any part of the program may open and close that.
const (
	getFolderLock = 36 // F_OFD_GETLK
	setFolderLock = 37 // F_OFD_SETLK
)

func (s system) openFolder(dir string) *os.File {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	// If it cannot be moved, it still serves in this process.
	folder, _ := s.raised(os.NewFile(uintptr(fd), dir), func(low *os.File) { _ = low.Close() })
	return folder
}

// claim locks the mark's byte, unless another file has the name. Where a folder cannot be locked, none has.
func (s system) claim(m *mark) bool {
	_ = syscall.FcntlFlock(m.folder.Fd(), setFolderLock, &syscall.Flock_t{Type: syscall.F_RDLCK, Start: m.own, Len: 1})
	for _, others := range [][2]int64{{m.start, m.own}, {m.own + 1, m.start + markRange}} {
		lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: others[0], Len: others[1] - others[0]}
		if lock.Len > 0 && syscall.FcntlFlock(m.folder.Fd(), getFolderLock, &lock) == nil && lock.Type != syscall.F_UNLCK {
			s.disclaim(m)
			return false
		}
	}
	return true
}

func (system) disclaim(m *mark) {
	_ = syscall.FcntlFlock(m.folder.Fd(), setFolderLock, &syscall.Flock_t{Type: syscall.F_UNLCK, Start: m.own, Len: 1}) // If this fails, so did the lock.
}

func (system) inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
