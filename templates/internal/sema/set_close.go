//go:build sema

package sema

import (
	"io/fs"
	"runtime"
	"sync/atomic"
)

// A set's use in this process, from Open to Close.

// A semUse is pointed to by a set's semaphores and by nothing else, so it is
// collected when the program has dropped the Set and all of them. Their array
// would serve too, but a finalizer on a large object can crash Go's collector.
type semUse struct{ file *semFile }

// startUse readies a set that has been joined for calls.
func (s *Set) startUse() {
	s.file.quick.Store(s.file.mapping)
	s.file.watch()
	// The system's handles stay open, because on Windows they keep the set
	// alive for other processes.
	runtime.SetFinalizer(s.sems[0].impl.use, func(u *semUse) { u.file.endUse(nil) })
}

func (f *semFile) close(sems []Semaphore) error {
	if !f.endUse(sems) {
		return semError("close", f.path, fs.ErrClosed)
	}
	runtime.SetFinalizer(sems[0].impl.use, nil)
	return nil
}

// endUse refuses new calls, waits for those in progress, and lets go of the set
// and of the handles in sems. It reports false if that had already been done.
func (f *semFile) endUse(sems []Semaphore) bool {
	again := f.closed.Swap(true)
	if !again {
		f.sleepers.interrupt()
	}
	f.inUse.Lock()
	defer f.inUse.Unlock()
	if again {
		return false
	}
	f.quick.Store(nil)
	f.unwatch()
	f.sleepers.forgetContexts()
	detachObjects(sems)
	if backendHasQuickPath {
		f.mapping.unmapWhenUnused()
		f.mapping = nil
	}
	f.release()
	return true
}

// A semMapping is the memory of a set's file.
type semMapping struct{ mem []byte }

// semUnmapBacklog weighs the mappings that are waiting for the garbage collector.
var semUnmapBacklog atomic.Int32

// unmapWhenUnused leaves the unmapping to the garbage collector, which alone can
// tell when the last quick Wait or Post has finished with the memory. A program
// that makes little garbage might run out of mappings before the next collection,
// so one is started after every 1,024 mappings or 64 MiB.
func (m *semMapping) unmapWhenUnused() {
	const limit = 1024
	weight := int32(1 + len(m.mem)>>16)
	runtime.SetFinalizer(m, func(m *semMapping) {
		unmapShared(m.mem)
		semUnmapBacklog.Add(-weight)
	})
	if backlog := semUnmapBacklog.Add(weight); backlog/limit != (backlog-weight)/limit {
		go runtime.GC()
	}
}
