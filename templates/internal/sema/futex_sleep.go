//go:build sema_futex

package sema

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A running process takes a count long before a sleeping one can wake, which is
// quick but can starve the sleeper. So a waiter that has been overtaken for
// futexPatience says so in the slot, and newcomers then join the kernel's queue
// behind it. In case it has died, they leave a count alone for only futexCourtesy.
const (
	futexPatience = 50 * time.Millisecond
	futexCourtesy = 20 * time.Millisecond
)

// sleep waits in the kernel once, for at most limit.
func (s *semState) sleep(ctx context.Context, limit time.Duration) (bool, error) {
	return s.sleepWith(ctx, limit, func(signal uint32, limit time.Duration) error {
		return futexWait(&s.slot.signal, signal, limit)
	})
}

// sleepWith is one round of waiting. It calls block to sleep while the slot's signal is unchanged.
func (s *semState) sleepWith(ctx context.Context, limit time.Duration, block func(signal uint32, limit time.Duration) error) (taken bool, err error) {
	if s.sleeper == nil {
		s.sleeper = &futexSleeper{crowd: s.crowd, slot: s.slot, index: s.index}
		s.file.sleepers.add(s.sleeper)
	}
	slot, sleeper := s.slot, s.sleeper
	if stop := sleeper.watch(ctx); stop != nil {
		defer stop()
	}
	starved := s.overtaken != 0 && s.overtaken == s.began && semClock()-s.began > futexPatience
	if starved {
		slot.starved.Add(1)
	}
	sleeper.asleep.Store(true)
	slot.waiters.Add(1)

	signal := slot.arm()
	empty := slot.count.Load() == 0
	courteous := !empty && !starved && slot.starved.Load() != 0
	if courteous {
		limit = semMin(limit, futexCourtesy)
	}
	if (empty || courteous) && ctx.Err() == nil && s.file.state() == nil {
		err = block(signal, limit)
	}
	if err == nil {
		err = s.file.state()
	}
	// Courtesy must not make a Wait miss its deadline while there is a count.
	taken = err == nil && (courteous || ctx.Err() == nil) && slot.take()

	switch {
	case starved:
		futexUpdate(&slot.starved, func(n uint32) uint32 { return n - semMin(n, 1) })
	case courteous && taken:
		slot.starved.Store(0) // Those who were ahead have been served, or have died.
	case !taken && slot.signal.Load() != signal:
		s.overtaken = s.began
	}
	if slot.waiters.Add(^uint32(0)) != 0 {
		if slot.arm(); slot.count.Load() != 0 {
			_ = slot.wake(s.crowd.bell, s.index) // If this fails, the next waiter still wakes after semRecheck.
		}
	}
	sleeper.asleep.Store(false)
	return taken, err
}

// A futexSleeper lets a context or Close end this process's sleep on one
// semaphore. It does not refer to the Semaphore, so that a long-lived context
// cannot keep a dropped set from being collected.
type futexSleeper struct {
	crowd  *futexCrowd
	slot   *futexSlot
	index  int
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
	if z.unwatch != nil {
		z.unwatch()
		z.unwatch = nil
	}
}

// interrupt ends the sleep, if there is one.
func (z *futexSleeper) interrupt() {
	if z.asleep.Load() {
		if mapped := z.crowd.file.quick.Load(); mapped != nil {
			z.slot.wakeAll(z.crowd.bell, z.index)
			runtime.KeepAlive(mapped)
		}
	}
}

// semSleepers lists the sleepers of one open set, for Close.
type semSleepers struct {
	mu  sync.Mutex
	all []*futexSleeper
}

func (l *semSleepers) add(z *futexSleeper) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, z)
}

func (l *semSleepers) each(do func(*futexSleeper)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, z := range l.all {
		do(z)
	}
}

func (l *semSleepers) interrupt()      { l.each((*futexSleeper).interrupt) }
func (l *semSleepers) forgetContexts() { l.each((*futexSleeper).endWatch) }

// futexError returns nil for the usual ends of a sleep: a changed word, a signal and a time-out.
func futexError(call string, errno syscall.Errno) error {
	if errno == syscall.EAGAIN || errno == syscall.EINTR || errno == syscall.ETIMEDOUT {
		return nil
	}
	return callError(call, errno)
}
