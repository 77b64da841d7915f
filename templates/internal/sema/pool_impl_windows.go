//go:build sema_permits && sema

package sema

import (
	"errors"
	"os"
	"syscall"
)

var (
	procLockFile   = kernel32DLL.NewProc("LockFile")
	procUnlockFile = kernel32DLL.NewProc("UnlockFile")
)

const errLockViolation = syscall.Errno(33) // from winerror.h

// lockBytes locks n bytes, unless any of them is locked already. LockFile never waits.
func lockBytes(fd *os.File, start, n int64) (locked bool, err error) {
	ok, _, err := procLockFile.Call(fd.Fd(), uintptr(start), 0, uintptr(n), 0)
	if uint32(ok) != 0 || errors.Is(err, errLockViolation) {
		return uint32(ok) != 0, nil
	}
	return false, os.NewSyscallError("LockFile", err)
}

func unlockBytes(fd *os.File, start, n int64) {
	_, _, _ = procUnlockFile.Call(fd.Fd(), uintptr(start), 0, uintptr(n), 0) // It fails only for bytes that are not locked.
}

// findLock returns the first locked byte among n. Windows has no call that asks,
// so this tries to lock the bytes, and then each half of them.
func findLock(fd *os.File, start, n int64) (other poolByteLock, found bool) {
	if locked, _ := lockBytes(fd, start, n); locked {
		unlockBytes(fd, start, n)
		return other, false
	}
	if n == 1 {
		return poolByteLock{start: start, end: start + 1}, true
	}
	if other, found = findLock(fd, start, n/2); found {
		return other, true
	}
	return findLock(fd, start+n/2, n-n/2)
}
