//go:build unix && sema_permits && sema

package sema

import (
	"os"
	"runtime"
	"syscall"
)

// fcntlGetOpenFileLock is F_OFD_GETLK. It is used where F_OFD_SETLK is.
var fcntlGetOpenFileLock = map[string]int{"linux": 36, "android": 36, "darwin": 92}[runtime.GOOS]

// lockBytes locks n bytes, unless another process has locked any of them.
func lockBytes(fd *os.File, start, n int64) (locked bool, err error) {
	err = fcntlLock(fd, fcntlSetOpenFileLock, syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK, Start: start, Len: n})
	if isLockBusy(err) {
		return false, nil
	}
	return err == nil, err
}

func unlockBytes(fd *os.File, start, n int64) {
	// This can fail only if the kernel has no memory to split a lock. The bytes
	// then stay locked until the pool is closed, which admits no one wrongly.
	_ = fcntlLock(fd, fcntlSetOpenFileLock, syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_UNLCK, Start: start, Len: n})
}

// findLock returns one of the locks that other processes have on n bytes.
// If the system cannot tell, it is safest to say that they are all locked.
func findLock(fd *os.File, start, n int64) (other poolByteLock, found bool) {
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: start, Len: n}
	if fcntlLock(fd, fcntlGetOpenFileLock, syscall.F_GETLK, &lock) != nil {
		return poolByteLock{start: start, end: start + n}, true
	}
	other = poolByteLock{lock.Start, lock.Start + lock.Len, int(lock.Pid)}
	if lock.Len <= 0 { // The lock runs to the end of the file, and beyond.
		other.end = start + n
	}
	return other, lock.Type != syscall.F_UNLCK
}
