//go:build (linux || freebsd) && sema_unnamed && !sema_libc

package sema

import (
	"context"
	"errors"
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
	backendMaxValue = 1<<30 - 1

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
	count   atomic.Uint32 // with futexDead; above MaxValue only until refuse puts it back
	signal  atomic.Uint32 // the futex word: a sequence number above futexArmed
	waiters atomic.Uint32 // includes the dead, so it errs only on the high side
}

const (
	futexArmed = 1

	// futexDead marks the count of a removed set,
	// so that the fast paths have only one word to look at.
	futexDead = 1 << 31
)

func (f *futexSlot) take() bool {
	for {
		n := f.count.Load()
		if int32(n) <= 0 {
			return false
		}
		if f.count.CompareAndSwap(n, n-1) {
			return true
		}
	}
}

// update replaces the count by change(count), and returns the old one.
func (f *futexSlot) update(change func(n uint32) uint32) uint32 {
	for {
		if n := f.count.Load(); f.count.CompareAndSwap(n, change(n)) {
			return n
		}
	}
}

// refuse takes back a post that went too far, and reports whether it had to.
// If a waiter has made room meanwhile, the post stands.
func (f *futexSlot) refuse() bool {
	return f.update(func(n uint32) uint32 {
		if n >= futexDead {
			return futexDead
		}
		if n > backendMaxValue {
			n--
		}
		return n
	}) > backendMaxValue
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
	fast    atomic.Pointer[futexSlot] // slot, until Close points it at futexClosed
	slot    *futexSlot
	spinner futexSpinner
	asleep  atomic.Bool

	lastDone <-chan struct{}             // of the last sleep's context
	unwatch  atomic.Pointer[func() bool] // ends a lasting watch on that context
}

var futexClosed = func() *futexSlot {
	f := new(futexSlot)
	f.count.Store(futexDead)
	return f
}()

// The mapping lasts until nothing can reach it, which lets Close race with any
// call at no cost. So each method keeps s alive for as long as it uses a slot.

func (s *semState) wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !s.fast.Load().take() {
		return s.waitSlowly(ctx)
	}
	raceAcquire()
	runtime.KeepAlive(s)
	return nil
}

func (s *semState) waitSlowly(ctx context.Context) error {
	if !s.spinner.spin(s.fast.Load()) {
		return s.block(ctx)
	}
	raceAcquire()
	runtime.KeepAlive(s)
	return nil
}

func (s *semState) post() error {
	raceRelease()
	slot := s.fast.Load()
	if n := slot.count.Add(1); n > backendMaxValue || slot.signal.Load()&futexArmed != 0 {
		return s.postSlowly(slot, n)
	}
	runtime.KeepAlive(s)
	return nil
}

func (s *semState) postSlowly(slot *futexSlot, n uint32) (err error) {
	if n <= backendMaxValue || !slot.refuse() {
		err = slot.wake(1)
	} else if err = s.file.state(); err == nil {
		err = ErrOverflow
	}
	runtime.KeepAlive(s)
	return s.fail("post", err)
}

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
			_ = slot.wake(1) // the next wakes after semRecheck anyway
		}
	}
	s.asleep.Store(false)
	return taken, err
}

// watch has ctx interrupt the coming sleep. That is a tenth of a sleep's cost,
// so a context that comes twice running stays watched, and watch returns nil.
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
	if s.unwatch.Store(&lasting); s.file.closed.Load() {
		s.endWatch() // Close has been and gone
	}
	return nil
}

func (s *semState) endWatch() {
	if stop := s.unwatch.Swap(nil); stop != nil {
		(*stop)()
	}
}

// interrupt ends this process's sleep, if there is one.
func (s *semState) interrupt() {
	if s.asleep.Load() {
		s.slot.wakeAll()
	}
	runtime.KeepAlive(s)
}

func (s *semState) poll(time.Duration) (bool, error) {
	err := s.file.state()
	taken := err == nil && s.slot.take()
	runtime.KeepAlive(s)
	return taken, err
}

// verify fails if the set was deleted from outside.
func (s *semState) verify() error {
	if linkCount(s.file.fd) != 0 {
		return nil
	}
	err := s.file.markGone()
	_ = destroyObjects(s.file, false) // it cannot fail
	return err
}

func (s *semState) tryWait() (bool, error) {
	taken, err := s.poll(0)
	if taken {
		raceAcquire()
	}
	return taken, s.fail("trywait", err)
}

func (s *semState) reset() error {
	err := s.file.state()
	if err == nil {
		s.slot.update(func(n uint32) uint32 { return n & futexDead })
	}
	runtime.KeepAlive(s)
	return s.fail("reset", err)
}

func (s *semState) value() (n int, err error) {
	if err = s.file.state(); err == nil {
		if n = int(s.slot.count.Load() &^ futexDead); n > backendMaxValue {
			n = backendMaxValue
		}
	}
	runtime.KeepAlive(s)
	return n, s.fail("value", err)
}

func (s *semState) identity() Identity { return Identity{Offset: int64(semSlotOffset(s.index))} }

func (f *semFile) close(sems []Semaphore) error {
	if err := f.markClosed(); err != nil {
		return err
	}
	for i := range sems {
		s := &sems[i].impl
		s.fast.Store(futexClosed)
		s.interrupt()
		s.endWatch()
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
		s := &sems[i].impl
		s.slot = (*futexSlot)(f.slot(i))
		s.fast.Store(s.slot)
	}
	return nil
}

func detachObjects([]Semaphore) {}

func destroyObjects(f *semFile, _ bool) error {
	for i := 0; i < int(f.Len); i++ {
		slot := (*futexSlot)(f.slot(i))
		slot.count.Store(futexDead)
		slot.wakeAll()
	}
	runtime.KeepAlive(f)
	return nil
}
