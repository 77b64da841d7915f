//go:build sema

package sema

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
)

// Every user of a set holds a shared flock on its file. The kernel keeps count,
// across containers, and drops the lock of a process that dies.

// flock reports whether another process's lock is in the way. Where a file
// system has no flock, none ever is, and the set behaves as on other systems.
func (f *semFile) flock(how int) (busy bool) {
	err := withDescriptor(f.fd, func(fd uintptr) error { return syscall.Flock(int(fd), how|syscall.LOCK_NB) })
	return errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR)
}

func (f *semFile) addUser() error {
	if f.flock(syscall.LOCK_SH) {
		return fmt.Errorf("%w the process that holds an exclusive flock on %s, which may be stopped", errSemWaiting, f.path)
	}
	return nil
}

// excludeUsers reports whether the set has no users. If so, it gets none until dropUser.
func (f *semFile) excludeUsers() bool { return !f.flock(syscall.LOCK_EX) }

func (f *semFile) dropUser() { f.flock(syscall.LOCK_UN) }

// tmpfsMagic is from linux/magic.h.
const tmpfsMagic = 0x01021994

// isInMemory reports whether the file is on a file system that a restart empties.
func isInMemory(fd *os.File) bool {
	var stat syscall.Statfs_t
	return withDescriptor(fd, func(fd uintptr) error { return syscall.Fstatfs(int(fd), &stat) }) == nil && stat.Type == tmpfsMagic
}

func bootID() []byte {
	if runtime.GOOS == "android" { // Sets on Android record no boot ID.
		return nil
	}
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return id
}
