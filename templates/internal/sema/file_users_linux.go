//go:build sema

package sema

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"syscall"
)

// Every user of a shared file holds a shared flock on it. The kernel keeps count,
// across containers, and drops the lock of a process that dies. Cleaners of
// temporary folders also spare a file that has such a lock.

// flock reports whether another process's lock is in the way. Where a file
// system has no flock, none ever is, and the file behaves as on other systems.
func (f *semFile) flock(how int) (busy bool) {
	err := syscall.Flock(int(f.fd.Fd()), how|syscall.LOCK_NB)
	return errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR)
}

func (f *semFile) addUser() error {
	if f.flock(syscall.LOCK_SH) {
		return semWaitingFor("the process that holds an exclusive flock on %s, which may be stopped", f.path)
	}
	return nil
}

// tryLockExclusive succeeds if the file has no users. It then gets none until dropUser.
func (f *semFile) tryLockExclusive() bool { return !f.flock(syscall.LOCK_EX) }

func (f *semFile) dropUser() { f.flock(syscall.LOCK_UN) }

// predatesBoot reports whether a set seems to be from before the last restart.
// Only an unnamed set in a file on disk can be: any other vanishes with a restart,
// and a pool has nothing to lose.
func (f *semFile) predatesBoot() bool {
	const tmpfsMagic = 0x01021994 // from linux/magic.h
	if f.kind() != "unnamed" || f.Boot[0] == 0 {
		return false
	}
	var stat syscall.Statfs_t
	inMemory := syscall.Fstatfs(int(f.fd.Fd()), &stat) == nil && stat.Type == tmpfsMagic
	id := bootID()
	return !inMemory && len(id) > 0 && !bytes.HasPrefix(id, f.Boot[:])
}

func bootID() []byte {
	if runtime.GOOS == "android" { // Sets on Android record no boot ID.
		return nil
	}
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return id
}
