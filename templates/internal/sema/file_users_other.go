//go:build !linux && sema

package sema

// Only on Linux can a file's users be counted. Elsewhere a lasting flock would be
// in the way of the record locks on the same file. So here a set whose system
// objects cannot be found is taken to be dead.

func (*semFile) addUser() error         { return nil }
func (*semFile) tryLockExclusive() bool { return true }
func (*semFile) dropUser()              {}

// There is no boot ID either, so an unnamed set lasts as long as its file.

func (*semFile) predatesBoot() bool { return false }
func bootID() []byte                { return nil }
