//go:build sema

package sema

import (
	"io/fs"
	"runtime"
	"sync/atomic"
	"unsafe"
)

// A set's use in this process, from Open to Close.

// startUse readies a set that has been joined for calls.
func (s *Set) startUse() {
	s.file.quick.Store(s.file.mapping)
	s.file.watch()
	// The Set and every Semaphore point into one array, so the array is
	// collected when the program has dropped them all.
	runtime.SetFinalizer(&s.sems[0], func(first *Semaphore) {
		f := first.impl.file
		// The system's handles stay open, because on Windows they keep the set
		// alive for other processes.
		f.endUse(unsafe.Slice(first, f.Len), func([]Semaphore) {})
	})
}

func (f *semFile) close(sems []Semaphore) error {
	if !f.endUse(sems, detachObjects) {
		return semError("close", f.path, fs.ErrClosed)
	}
	runtime.SetFinalizer(&sems[0], nil)
	return nil
}

// endUse refuses new calls, waits for those in progress, and lets go of the set.
// It reports false if that had already been done.
func (f *semFile) endUse(sems []Semaphore, detach func([]Semaphore)) bool {
	again := f.closed.Swap(true)
	if !again {
		interruptWaiters(sems)
	}
	f.inUse.Lock()
	defer f.inUse.Unlock()
	if again {
		return false
	}
	f.quick.Store(nil)
	f.unwatch()
	forgetContexts(sems)
	detach(sems)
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
