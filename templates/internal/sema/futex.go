//go:build sema_futex

package sema

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"syscall"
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
)

func backendABI() string    { return "unnamed futex" }
func backendSlotSize() int  { return semLineSize }
func backendStateSize() int { return int(unsafe.Sizeof(futexSlot{})) }

type semHandle struct {
	slot    *futexSlot
	spinner futexSpinner
	sleeper atomic.Pointer[futexSleeper] // made by the first sleep
}

// The quick paths skip enter, which would double their cost. Instead they keep
// the file's mapping alive for as long as they use the slot.

func (s *semState) takeQuickly() bool {
	mapped, count := s.file.quick.Load(), &s.slot.count
	if mapped != nil {
		// One comparison rules out zero, a dead set, and a count above MaxValue.
		if n := count.Load(); n-1 < backendMaxValue && count.CompareAndSwap(n, n-1) {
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
		return s.fail("post", s.slot.wake(1))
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
	return waited == 0 && h.spinner.spin(h.slot) || h.slot.take(), nil
}

func (h *semHandle) zero() error {
	h.slot.update(func(n uint32) uint32 { return n & futexDead })
	return nil
}

func (h *semHandle) count() (int, error) {
	return int(semMin(h.slot.count.Load()&^futexDead, backendMaxValue)), nil
}

func (s *semState) identity() Identity { return Identity{Offset: int64(semSlotOffset(s.index))} }

// sleep waits in the kernel once, for at most limit.
func (s *semState) sleep(ctx context.Context, limit time.Duration) (taken bool, err error) {
	sleeper := s.sleeper.Load()
	if sleeper == nil {
		sleeper = &futexSleeper{file: s.file, slot: s.slot}
		s.sleeper.Store(sleeper)
	}
	if stop := sleeper.watch(ctx); stop != nil {
		defer stop()
	}
	slot := s.slot
	sleeper.asleep.Store(true)
	slot.waiters.Add(1)
	if signal := slot.arm(); slot.count.Load() == 0 && ctx.Err() == nil && s.file.state() == nil {
		err = futexWait(&slot.signal, signal, limit)
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) || errors.Is(err, syscall.ETIMEDOUT) {
			err = nil
		}
	}
	if err == nil {
		err = s.file.state()
	}
	taken = err == nil && ctx.Err() == nil && slot.take()
	if slot.waiters.Add(^uint32(0)) != 0 {
		if slot.arm(); slot.count.Load() != 0 {
			_ = slot.wake(1) // If this fails, the next waiter still wakes after semRecheck.
		}
	}
	sleeper.asleep.Store(false)
	return taken, err
}

// A futexSleeper lets a context or Close end this process's sleep on one
// semaphore. It does not refer to the Semaphore, so that a long-lived context
// cannot keep a dropped set from being collected.
type futexSleeper struct {
	file   *semFile
	slot   *futexSlot
	asleep atomic.Bool

	lastDone <-chan struct{} // the Done channel of the last sleep's context
	unwatch  func() bool     // ends a lasting watch on that context
}

// watch arranges for ctx to interrupt the coming sleep, and returns a function
// that undoes this. Doing so costs a tenth as much as the sleep itself. So when
// one context is used twice in a row the watch stays, and watch returns nil.
func (z *futexSleeper) watch(ctx context.Context) (stop func() bool) {
	done := ctx.Done()
	again := done == z.lastDone
	if done == nil || again && z.unwatch != nil {
		return nil
	}
	z.endWatch()
	z.lastDone = done
	if stop = context.AfterFunc(ctx, z.interrupt); again {
		z.unwatch, stop = stop, nil
	}
	return stop
}

func (z *futexSleeper) endWatch() {
	if z != nil && z.unwatch != nil {
		z.unwatch()
		z.unwatch = nil
	}
}

// interrupt ends the sleep, if there is one.
func (z *futexSleeper) interrupt() {
	if z != nil && z.asleep.Load() {
		if mapped := z.file.quick.Load(); mapped != nil {
			z.slot.wakeAll()
			runtime.KeepAlive(mapped)
		}
	}
}

func interruptWaiters(sems []Semaphore) {
	for i := range sems {
		sems[i].impl.sleeper.Load().interrupt()
	}
}

func forgetContexts(sems []Semaphore) {
	for i := range sems {
		sems[i].impl.sleeper.Load().endWatch()
	}
}

// wakeEveryone makes the set's waiters in every process look at why they wait.
func wakeEveryone(f *semFile, dead bool) {
	for i := 0; i < int(f.Len); i++ {
		slot := (*futexSlot)(f.slot(i))
		if dead {
			slot.count.Store(futexDead)
		}
		slot.wakeAll()
	}
}

func createObjects(f *semFile, sems []Semaphore, c Config) error {
	for i := range sems {
		(*futexSlot)(f.slot(i)).count.Store(uint32(c.Value))
	}
	return attachObjects(f, sems)
}

func attachObjects(f *semFile, sems []Semaphore) error {
	for i := range sems {
		sems[i].impl.slot = (*futexSlot)(f.slot(i))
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
