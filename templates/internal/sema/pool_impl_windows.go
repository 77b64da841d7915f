//go:build sema_permits && sema

package sema

// findLock returns the first locked byte among n. Windows has no call that asks,
// so this tries to lock the bytes, and then each half of them.
func (f *semFile) findLock(start, n int64) (other poolByteLock, found bool) {
	if locked, _ := f.lockBytes(start, n); locked {
		f.unlockBytes(start, n)
		return other, false
	}
	if n == 1 {
		return poolByteLock{start: start, end: start + 1}, true
	}
	if other, found = f.findLock(start, n/2); found {
		return other, true
	}
	return f.findLock(start+n/2, n-n/2)
}
