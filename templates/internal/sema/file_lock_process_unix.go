//go:build unix && sema

package sema

import (
	"os"
	"sync"
	"syscall"
)

// The older record locks belong to the whole process. They do not keep one
// descriptor's locks from another's, and closing any descriptor of a file drops
// them all. This code makes them behave as if they belonged to a descriptor.
// Where the kernel has such locks of its own, its lists stay empty.

var semProcessLocks = struct {
	sync.Mutex
	held   map[*semFile]map[int64]int64 // the end of each locked range, by its start
	parked map[*semFile]bool            // done with, but not to be closed while the file has locks
}{held: map[*semFile]map[int64]int64{}, parked: map[*semFile]bool{}}

// setProcessLock must be asked to unlock the same ranges that it was asked to lock.
func (f *semFile) setProcessLock(lock *syscall.Flock_t) error {
	semProcessLocks.Lock()
	defer semProcessLocks.Unlock()
	if f.isLockedByOthers(lock.Start, lock.Start+lock.Len) {
		return syscall.EAGAIN
	}
	if err := syscall.FcntlFlock(f.fd.Fd(), syscall.F_SETLK, lock); err != nil {
		return err
	}
	held := semProcessLocks.held
	if held[f] == nil {
		held[f] = map[int64]int64{}
	}
	held[f][lock.Start] = lock.Start + lock.Len
	if lock.Type == syscall.F_UNLCK {
		delete(held[f], lock.Start)
	}
	if len(held[f]) == 0 {
		delete(held, f)
		closeParked()
	}
	return nil
}

// isLockedByOthers reports whether this process has locked any of the bytes from
// start up to end, through another descriptor of the same file.
func (f *semFile) isLockedByOthers(start, end int64) bool {
	for other, ranges := range semProcessLocks.held {
		if other == f || !os.SameFile(other.info, f.info) {
			continue
		}
		for from, to := range ranges {
			if from < end && start < to {
				return true
			}
		}
	}
	return false
}

// closeDescriptor closes the descriptor as soon as that would drop no lock.
func (f *semFile) closeDescriptor() {
	semProcessLocks.Lock()
	defer semProcessLocks.Unlock()
	semProcessLocks.parked[f] = true
	closeParked()
}

func closeParked() {
	for f := range semProcessLocks.parked {
		if !f.isLockedByOthers(0, 1<<62) {
			delete(semProcessLocks.parked, f)
			_ = f.fd.Close() // Nothing is buffered, so nothing can be lost.
		}
	}
}

// openOrReuse prefers a parked descriptor to a new one, so that they cannot pile up.
func openOrReuse(path string, flag int) (*os.File, error) {
	semProcessLocks.Lock()
	for f := range semProcessLocks.parked {
		if f.flag&os.O_RDWR == flag && f.isAt(path) {
			delete(semProcessLocks.parked, f)
			semProcessLocks.Unlock()
			return f.fd, nil
		}
	}
	semProcessLocks.Unlock()
	return openNoFollow(path, flag)
}
