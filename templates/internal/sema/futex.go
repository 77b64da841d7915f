//go:build (linux || freebsd) && sema_unnamed && !sema_libc

package sema

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// Unnamed semaphores in pure Go: a count in the set's mapped file, and a futex
// to sleep on. They use no kernel resource, and no system call unless someone
// is asleep. The layout is the same for 32-bit and 64-bit processes.

const (
	backendKind     = "unnamed"
	backendVia      = "futex"
	backendMaxValue = math.MaxInt32

	backendSleeps     = true
	backendSleepLimit = semRecheck
)

func backendABI() string    { return "unnamed futex" }
func backendSlotSize() int  { return semLineSize }
func backendStateSize() int { return int(unsafe.Sizeof(futexSlot{})) }

// futexSlot is the shared state of one semaphore.
//
// A waiter sets futexArmed, looks at the count, and sleeps unless signal has
// changed. A poster raises the count and then looks at futexArmed. So either
// the waiter sees the count or the poster sees the flag.
//
// The poster clears the flag, which spares later posters the system call and
// means that a dead waiter costs one. In return, each waiter that leaves sets
// it again for those that remain, and wakes the next if the count allows.
// A process that dies on the way delays the others by at most semRecheck.
type futexSlot struct {
	count   atomic.Uint32
	signal  atomic.Uint32 // the futex word: a sequence number above futexArmed
	waiters atomic.Uint32 // includes the dead, so it errs only on the high side
}

const futexArmed = 1

func (f *futexSlot) take() bool {
	for {
		n := f.count.Load()
		if n == 0 {
			return false
		}
		if f.count.CompareAndSwap(n, n-1) {
			return true
		}
	}
}

// arm asks for a wake-up and returns the value to sleep on.
func (f *futexSlot) arm() uint32 {
	for {
		v := f.signal.Load()
		if v&futexArmed != 0 || f.signal.CompareAndSwap(v, v|futexArmed) {
			return v | futexArmed
		}
	}
}

// wake wakes up to n sleepers if any asked for it.
func (f *futexSlot) wake(n int) error {
	for {
		v := f.signal.Load()
		if v&futexArmed == 0 {
			return nil
		}
		// Adding one clears the flag and carries into the sequence number.
		if f.signal.CompareAndSwap(v, v+1) {
			return futexWake(&f.signal, n)
		}
	}
}

// wakeAll makes every waiter in every process look again at why it waits.
// It ignores futexArmed, which is clear while a woken waiter is on its way.
func (f *futexSlot) wakeAll() {
	if f.waiters.Load() != 0 {
		f.signal.Add(2)
		_ = futexWake(&f.signal, math.MaxInt32) // they wake after semRecheck anyway
	}
}

type semHandle struct {
	slot    *futexSlot
	spinner futexSpinner
	asleep  atomic.Bool
}

// The methods below end with KeepAlive because the mapping lasts until
// nothing can reach it. That lets Close race with them, and costs them nothing.

func (s *semState) wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.file.state(); err != nil {
		return s.fail("wait", err)
	}
	if s.slot.take() || s.spinner.spin(s.slot) {
		raceAcquire()
		runtime.KeepAlive(s)
		return nil
	}
	return s.block(ctx)
}

func (s *semState) post() error {
	if err := s.file.state(); err != nil {
		return s.fail("post", err)
	}
	raceRelease()
	for slot := s.slot; ; {
		n := slot.count.Load()
		if n >= backendMaxValue {
			return s.fail("post", ErrOverflow)
		}
		if slot.count.CompareAndSwap(n, n+1) {
			break
		}
	}
	return s.fail("post", s.slot.wake(1))
}

// sleep waits in the kernel once, for at most limit.
func (s *semState) sleep(ctx context.Context, limit time.Duration) (taken bool, err error) {
	if ctx.Done() != nil {
		stop := context.AfterFunc(ctx, s.interrupt)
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
			_ = slot.wake(1) // the next wakes after semRecheck anyway
		}
	}
	s.asleep.Store(false)
	return taken, err
}

// interrupt ends this process's sleep, if there is one.
func (s *semState) interrupt() {
	if s.asleep.Load() {
		s.slot.wakeAll()
	}
	runtime.KeepAlive(s)
}

func (s *semState) poll(time.Time) (bool, error) {
	err := s.file.state()
	taken := err == nil && s.slot.take()
	runtime.KeepAlive(s)
	return taken, err
}

// verify fails if the set was deleted from outside.
func (s *semState) verify() error {
	if linkCount(s.file.fd) == 0 {
		return s.file.markGone()
	}
	return nil
}

func (s *semState) tryWait() (bool, error) {
	taken, err := s.poll(time.Time{})
	if taken {
		raceAcquire()
	}
	return taken, s.fail("trywait", err)
}

func (s *semState) reset() error {
	err := s.file.state()
	if err == nil {
		s.slot.count.Store(0)
	}
	return s.fail("reset", err)
}

func (s *semState) value() (n int, err error) {
	if err = s.file.state(); err == nil {
		n = int(s.slot.count.Load())
	}
	return n, s.fail("value", err)
}

func (s *semState) identity() Identity { return Identity{Offset: int64(semSlotOffset(s.index))} }

func closeSet(set *Set) error {
	f := set.file
	if f.closed.Swap(true) {
		return semError("close", f.path, fs.ErrClosed)
	}
	for i := range set.sems {
		set.sems[i].impl.interrupt()
	}
	return semError("close", f.path, withoutPath(f.fd.Close()))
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

func detachObjects([]Semaphore) {}

func destroyObjects(f *semFile, _ bool) error {
	for i := 0; i < int(f.Len); i++ {
		(*futexSlot)(f.slot(i)).wakeAll()
	}
	return nil
}
