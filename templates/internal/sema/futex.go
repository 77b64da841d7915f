//go:build sema_futex

package sema

import (
	"context"
	"errors"
	"io/fs"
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
	slot *futexSlot

	// The quick paths skip enter, which would double their cost. Instead they
	// load this pointer, which is nil after Close, and keep it alive for as long
	// as they use slot. The file stays mapped while anything refers to it.
	mapped atomic.Pointer[semFile]

	spinner futexSpinner
	asleep  atomic.Bool // a goroutine of this process is in sleep

	lastDone <-chan struct{}             // the Done channel of the last sleep's context
	unwatch  atomic.Pointer[func() bool] // ends a lasting watch on that context
}

func (h *semHandle) takeQuickly() bool {
	mapped := h.mapped.Load()
	taken := mapped != nil && h.slot.take()
	runtime.KeepAlive(mapped)
	return taken
}

func (s *semState) give() (err error) {
	mapped, slot := s.mapped.Load(), s.slot
	if mapped == nil {
		return s.fail("post", fs.ErrClosed)
	}
	if n := slot.count.Add(1); n > backendMaxValue || slot.signal.Load()&futexArmed != 0 {
		err = s.finishPost(n)
	}
	runtime.KeepAlive(mapped)
	return err
}

// finishPost wakes a waiter, or refuses a post that raised the count too far, to n.
func (s *semState) finishPost(n uint32) (err error) {
	if n <= backendMaxValue || !s.slot.refuse() {
		err = s.slot.wake(1)
	} else if err = s.file.state(); err == nil {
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
	if stop := s.watch(ctx); stop != nil {
		defer stop()
	}
	slot := s.slot
	s.asleep.Store(true)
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
	s.asleep.Store(false)
	return taken, err
}

// watch arranges for ctx to interrupt the coming sleep, and returns a function
// that undoes this. Doing so costs a tenth as much as the sleep itself. So when
// one context is used twice in a row the watch stays, and watch returns nil.
func (s *semState) watch(ctx context.Context) (stop func() bool) {
	done := ctx.Done()
	again := done == s.lastDone
	if done == nil || again && s.unwatch.Load() != nil {
		return nil
	}
	s.endWatch()
	s.lastDone = done
	if stop = context.AfterFunc(ctx, s.interrupt); !again {
		return stop
	}
	lasting := stop
	s.unwatch.Store(&lasting)
	return nil
}

func (s *semState) endWatch() {
	if stop := s.unwatch.Swap(nil); stop != nil {
		(*stop)()
	}
}

// interrupt ends this process's sleep, if there is one.
func (s *semState) interrupt() {
	mapped := s.mapped.Load()
	if mapped != nil && s.asleep.Load() {
		s.slot.wakeAll()
	}
	runtime.KeepAlive(mapped)
}

func interruptWaiters(sems []Semaphore) {
	for i := range sems {
		sems[i].impl.interrupt()
	}
}

func wakeEveryone(f *semFile) {
	for i := 0; i < int(f.Len); i++ {
		slot := (*futexSlot)(f.slot(i))
		slot.count.Store(futexDead)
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
		s := &sems[i].impl
		s.slot = (*futexSlot)(f.slot(i))
		s.mapped.Store(f)
	}
	return nil
}

func detachObjects(sems []Semaphore) {
	for i := range sems {
		sems[i].impl.mapped.Store(nil)
		sems[i].impl.endWatch()
	}
}

// The semaphores are only words in the file, so the system has nothing of its
// own to destroy or to lose.
func destroyObjects(*semFile, bool) error { return nil }
func (*semHandle) isUnlinked() bool       { return false }
func isRemovedErrno(error) bool           { return false }
