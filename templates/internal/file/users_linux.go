package file

import (
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Every user of a shared file holds a shared flock on it. The kernel keeps count,
// across containers, and drops the lock of a process that dies. Cleaners of
// temporary folders also spare a file that has such a lock.

// flock reports whether another process's lock is in the way. Where a file
// system has no flock, none ever is, and the file behaves as on other systems.
func (f *File) flock(how int) (busy bool) {
	err := syscall.Flock(int(f.FD.Fd()), how|syscall.LOCK_NB)
	return errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR)
}

func (System) addUser(f *File) error {
	if f.flock(syscall.LOCK_SH) {
		return wait.For("the process that holds an exclusive flock on %s, which may be stopped", f.Path)
	}
	return nil
}

// ExcludeUsers succeeds if the file has no users. It then gets none until DropUser.
func (System) ExcludeUsers(f *File) bool { return !f.flock(syscall.LOCK_EX) }

func (System) DropUser(f *File) { f.flock(syscall.LOCK_UN) }

func (System) isInMemory(f *File) bool {
	const tmpfsMagic = 0x01021994 // from linux/magic.h
	var stat syscall.Statfs_t
	return syscall.Fstatfs(int(f.FD.Fd()), &stat) == nil && stat.Type == tmpfsMagic
}

func (System) bootID() []byte {
	if runtime.GOOS == "android" { // Sets on Android record no boot ID.
		return nil
	}
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return id
}
