//go:build unix

package file

import (
	"os"
	"sync"
	"syscall"
)

// Classic POSIX record locks belong to the whole process. They do not keep one
// descriptor's locks from another's, and closing any descriptor of a file drops
// them all. This code makes them behave as if they belonged to a descriptor.
// Where the kernel has such locks of its own, no lock is recorded here.

var processLocks = struct {
	sync.Mutex
	held   map[*File]map[int64]int64 // the end of each locked range, by its start
	parked map[*File]bool            // descriptors that are done with, but must stay open while the file has locks
}{held: map[*File]map[int64]int64{}, parked: map[*File]bool{}}

// setProcessLock must be asked to unlock the same ranges that it was asked to lock.
func (f *File) setProcessLock(lock *syscall.Flock_t) error {
	processLocks.Lock()
	defer processLocks.Unlock()
	if f.isLockedByOthers(lock.Start, lock.Start+lock.Len) {
		return syscall.EAGAIN
	}
	if err := syscall.FcntlFlock(f.FD.Fd(), syscall.F_SETLK, lock); err != nil {
		return err
	}
	held := processLocks.held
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
func (f *File) isLockedByOthers(start, end int64) bool {
	for other, ranges := range processLocks.held {
		if other == f || !os.SameFile(other.Info, f.Info) {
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

// Close closes the descriptor as soon as that would drop no lock.
func (unix) Close(f *File) {
	processLocks.Lock()
	defer processLocks.Unlock()
	processLocks.parked[f] = true
	closeParked()
}

func closeParked() {
	for f := range processLocks.parked {
		if !f.isLockedByOthers(0, 1<<62) {
			delete(processLocks.parked, f)
			_ = f.FD.Close() // Nothing is buffered, so nothing can be lost.
		}
	}
}

// HoldDescriptors calls do with each of this process's descriptors that would drop
// the locks of f if it were closed. None is closed meanwhile.
func (f *File) HoldDescriptors(do func([]*os.File)) {
	processLocks.Lock()
	defer processLocks.Unlock()
	all := []*os.File{f.FD}
	for parked := range processLocks.parked {
		if os.SameFile(parked.Info, f.Info) {
			all = append(all, parked.FD)
		}
	}
	do(all)
}

// openOrReuse prefers a parked descriptor to a new one, so that they cannot pile up.
func (unix) openOrReuse(path string, flag int) (*os.File, error) {
	processLocks.Lock()
	for f := range processLocks.parked {
		if f.flag&os.O_RDWR == flag && f.IsAt(path) {
			delete(processLocks.parked, f)
			processLocks.Unlock()
			return f.FD, nil
		}
	}
	processLocks.Unlock()
	return Sys.Open(path, flag)
}
