//go:build sema_futex

package sema

import (
	"runtime"
	"time"
	"unsafe"
)

// Unnamed semaphores in pure Go: a count in the set's mapped file, and a futex
// to sleep on. They use no kernel resource, and make no system call unless a
// waiter is asleep. The layout is the same for 32-bit and 64-bit processes.

const (
	backendKind     = "unnamed"
	backendVia      = "futex"
	backendMaxValue = 1<<30 - 1

	backendSleeps       = true
	backendSleepLimit   = semRecheck
	backendHasQuickPath = true
	backendThreads      = 16 // The rest of the ration is for futexListeners.
)

func backendABI() string    { return "unnamed futex" }
func backendSlotSize() int  { return semLineSize }
func backendStateSize() int { return int(unsafe.Sizeof(futexSlot{})) }

type semHandle struct {
	slot    *futexSlot
	sleeper *futexSleeper // made by the first sleep
	crowd   *futexCrowd

	// overtaken is when the last wait began that was woken and found the count gone.
	overtaken time.Duration
}

// The quick paths skip enter, which would double their cost. Instead they keep
// the file's mapping alive for as long as they use the slot.

func (s *semState) takeQuickly() bool {
	mapped, slot := s.file.quick.Load(), s.slot
	if mapped != nil {
		// One comparison rules out zero, a dead set, and a count above MaxValue.
		if n := slot.count.Load(); n-1 < backendMaxValue && slot.starved.Load() == 0 && slot.count.CompareAndSwap(n, n-1) {
			return true
		}
	}
	runtime.KeepAlive(mapped)
	return false
}

func (s *semState) give() error {
	return semInline(func() error {
		mapped, slot := s.file.quick.Load(), s.slot
		if mapped == nil {
			return s.finishPost(nil, 0)
		}
		if n := slot.count.Add(1); n > backendMaxValue || slot.signal.Load()&futexArmed != 0 {
			return s.finishPost(mapped, n)
		}
		return nil
	})
}

// finishPost wakes a waiter, or refuses a post that raised the count too far, to n.
func (s *semState) finishPost(mapped *semMapping, n uint32) (err error) {
	defer runtime.KeepAlive(mapped)
	if mapped != nil && n <= backendMaxValue {
		return s.fail("post", s.slot.wake(s.crowd.bell, s.index))
	} else if mapped != nil {
		s.slot.trim()
	}
	if err = s.file.state(); err == nil {
		err = ErrOverflow
	}
	return s.fail("post", err)
}

func (h *semHandle) take() (bool, error) { return h.slot.take(), nil }

func (h *semHandle) takeInTurn(waited time.Duration) (bool, error) {
	if waited > 0 {
		return h.slot.take(), nil
	}
	return h.slot.spin(), nil
}

func (h *semHandle) zero() error {
	futexUpdate(&h.slot.count, func(n uint32) uint32 { return n & futexDead })
	return nil
}

func (h *semHandle) count() (int, error) {
	return int(semMin(h.slot.count.Load()&^futexDead, backendMaxValue)), nil
}

func (s *semState) identity() Identity { return Identity{Offset: int64(semSlotOffset(s.index))} }

// wakeEveryone makes the set's waiters in every process look at why they wait.
func wakeEveryone(f *semFile, dead bool) {
	for i := 0; i < int(f.Len); i++ {
		slot := (*futexSlot)(f.slot(i))
		if dead {
			slot.count.Store(futexDead)
		}
		slot.wakeAll(futexBellOf(f), i)
	}
}

func createObjects(f *semFile, sems []Semaphore, c Config) error {
	for i := range sems {
		(*futexSlot)(f.slot(i)).count.Store(uint32(c.Value))
	}
	return attachObjects(f, sems)
}

func attachObjects(f *semFile, sems []Semaphore) error {
	crowd := &futexCrowd{file: f, bell: futexBellOf(f)}
	for i := range sems {
		sems[i].impl.slot, sems[i].impl.crowd = (*futexSlot)(f.slot(i)), crowd
	}
	return nil
}

// The semaphores are only words in the file, so the system has nothing of its
// own to destroy or to lose.
func destroyObjects(*semFile, bool) error { return nil }
func detachObjects([]Semaphore)           {}
func findObject(*semFile, int) error      { return nil }
func objectFolder() string                { return "" }
func isRemovedErrno(error) bool           { return false }
