//go:build unix && sema_permits && sema

package sema

import (
	"errors"
	"runtime"
	"syscall"
)

// fcntlGetOpenFileLock is F_OFD_GETLK. It is used where F_OFD_SETLK is.
var fcntlGetOpenFileLock = map[string]int{"linux": 36, "android": 36, "darwin": 92}[runtime.GOOS]

// findLock returns one of the locks that other processes have on n bytes.
// If the system cannot tell, it is safest to say that they are all locked.
func (f *semFile) findLock(start, n int64) (other poolByteLock, found bool) {
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: start, Len: n}
	var err error = syscall.EINVAL
	if fcntlSetOpenFileLock != 0 {
		err = syscall.FcntlFlock(f.fd.Fd(), fcntlGetOpenFileLock, &lock)
	}
	if errors.Is(err, syscall.EINVAL) {
		err = syscall.FcntlFlock(f.fd.Fd(), syscall.F_GETLK, &lock)
	}
	if err != nil {
		return poolByteLock{start: start, end: start + n}, true
	}
	other = poolByteLock{lock.Start, lock.Start + lock.Len, int(lock.Pid)}
	if lock.Len <= 0 { // The lock runs to the end of the file, and beyond.
		other.end = start + n
	}
	return other, lock.Type != syscall.F_UNLCK
}
