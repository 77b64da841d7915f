//go:build sema_futex

package sema

import (
	"context"
	"sync/atomic"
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
	backendThreads  = 16 // The rest of the ration is for futexListeners.
)

// futexRecheck is the longest that a waiter sleeps. It then looks at the count, in
// case a poster died after it raised the count and before it sent the wake-up.
const futexRecheck = time.Second

// A running process takes a count long before a sleeping one can wake, which is
// quick but can starve the sleeper. So a waiter that has been overtaken for
// futexPatience says so in the slot, and newcomers then join the kernel's queue
// behind it. In case it has died, they leave a count alone for only futexCourtesy.
const (
	futexPatience = 50 * time.Millisecond
	futexCourtesy = 20 * time.Millisecond
)

func backendABI() string               { return "unnamed futex" }
func backendSlotSize() int             { return semLineSize }
func backendSleepLimit() time.Duration { return futexRecheck }

func sleepsInKernel() bool { return hasFutex() }

func backendNewSlot(value int) []byte {
	words := new([semLineSize / 4]uint32)
	words[0] = uint32(value) // The count comes first in a futexSlot.
	return (*[semLineSize]byte)(unsafe.Pointer(words))[:]
}

type semObjects struct {
	bell  *futexBell
	crowd futexCrowd
}

type semHandle struct {
	slot   *futexSlot
	asleep atomic.Bool // the head of the queue is in sleepInKernel

	lastDone <-chan struct{} // the Done channel of the last sleep's context
	unwatch  func() bool     // ends a lasting watch on that context
}

func (s *semSet) attachObjects() error {
	s.makeStates()
	for i := range s.states {
		s.states[i].slot = (*futexSlot)(s.file.slot(i))
	}
	s.bell = &s.states[0].slot.bell
	return nil
}

func (s *semSet) detachObjects() {
	for i := range s.states {
		s.states[i].endWatch()
	}
}

// The semaphores are only words in the file, so the system has nothing of its
// own to make, to lose or to destroy.

func (s *semSet) createObjects() error    { return s.attachObjects() }
func (*semSet) checkObjects() error       { return nil }
func (*semSet) lostObjects() bool         { return false }
func (*semState) explain(err error) error { return err }
func destroyObjects(*semFile, bool) error { return nil }

func (s *semSet) endObjects(why uint32) error {
	s.markDead(why)
	return nil
}

func (s *semSet) wakeEveryone() {
	bell := &(*futexSlot)(s.file.slot(0)).bell
	for i := 0; i < int(s.file.Len); i++ {
		slot := (*futexSlot)(s.file.slot(i))
		slot.count.Store(futexDead)
		slot.wakeAll(bell, i)
	}
}

func (s *semSet) interruptSleeps() {
	for i := range s.states {
		if state := &s.states[i]; state.calls.Load() != 0 && !s.file.isTruncated() {
			state.slot.wakeAll(s.bell, i)
			s.bell.ring(i) // The call may be a listener whose crowd has gone.
		}
	}
}

func (s *semState) identity() Identity { return Identity{Offset: int64(semSlotOffset(s.index))} }

func (h *semHandle) takeQuickly() bool {
	// One comparison rules out zero, a dead set, and a count above MaxValue.
	n := h.slot.count.Load()
	return n-1 < backendMaxValue && h.slot.starved.Load() == 0 && h.slot.count.CompareAndSwap(n, n-1)
}

func (h *semHandle) take() (bool, error) { return h.slot.take(), nil }

func (h *semHandle) takeInTurn(waited time.Duration) (bool, error) {
	if waited > 0 {
		return h.slot.take(), nil
	}
	return h.slot.spin(), nil
}

func (s *semState) give() error {
	if s.slot.count.Add(1) > backendMaxValue {
		return s.refusePost()
	}
	if s.slot.signal.Load()&futexArmed != 0 {
		s.slot.wake(s.set.bell, s.index)
	}
	return nil
}

// refusePost undoes a post that raised the count too far.
func (s *semState) refusePost() error {
	s.slot.trim()
	if err := s.set.state(); err != nil {
		return err
	}
	return ErrOverflow
}

func (h *semHandle) zero() error {
	futexUpdate(&h.slot.count, func(n uint32) uint32 { return n & futexDead })
	return nil
}

func (h *semHandle) count() (int, error) {
	return int(semMin(h.slot.count.Load()&^futexDead, backendMaxValue)), nil
}

func (s *semState) sleepInKernel(ctx context.Context, limit time.Duration) (bool, error) {
	if stop := s.watchContext(ctx); stop != nil {
		defer stop()
	}
	s.asleep.Store(true)
	defer s.asleep.Store(false)
	return s.sleepWith(ctx, limit, func(signal uint32, limit time.Duration) error {
		return futexWait(&s.slot.signal, signal, limit)
	})
}

// sleepWith is one round of waiting. It calls block to sleep while the slot's signal is unchanged.
func (s *semState) sleepWith(ctx context.Context, limit time.Duration, block func(signal uint32, limit time.Duration) error) (taken bool, err error) {
	slot := s.slot
	starved := s.queue.lostRace && semClock()-s.queue.began > futexPatience
	if starved {
		slot.starved.Add(1)
	}
	slot.waiters.Add(1)

	signal := slot.arm()
	empty := slot.count.Load() == 0
	courteous := !empty && !starved && slot.starved.Load() != 0
	if courteous {
		limit = semMin(limit, futexCourtesy)
	}
	if (empty || courteous) && ctx.Err() == nil && s.set.state() == nil {
		err = block(signal, limit)
	}
	if err == nil {
		err = s.set.state()
	}
	// Courtesy must not make a Wait miss its deadline while there is a count.
	taken = err == nil && (courteous || ctx.Err() == nil) && slot.take()

	switch {
	case starved:
		futexUpdate(&slot.starved, func(n uint32) uint32 { return n - semMin(n, 1) })
	case courteous && taken:
		slot.starved.Store(0) // Those who were ahead have been served, or have died.
	case !taken && slot.wasPosted(signal):
		s.queue.lostRace = true
	}
	if slot.waiters.Add(^uint32(0)) != 0 {
		slot.arm()
		if slot.count.Load() != 0 {
			slot.wake(s.set.bell, s.index)
		}
	}
	return taken, err
}

// watchContext arranges for ctx to interrupt the coming sleep, and returns a function
// that undoes this. Doing so costs a tenth as much as the sleep itself. So when
// one context is used twice in a row the watch stays, and watchContext returns nil.
func (s *semState) watchContext(ctx context.Context) (stop func() bool) {
	done := ctx.Done()
	again := done == s.lastDone
	if done == nil || again && s.unwatch != nil {
		return nil
	}
	s.endWatch()
	s.lastDone = done
	stop = context.AfterFunc(ctx, func() { s.interrupt(ctx) })
	if again {
		s.unwatch, stop = stop, nil
	}
	return stop
}

func (h *semHandle) endWatch() {
	if h.unwatch != nil {
		h.unwatch()
		h.unwatch = nil
	}
}

// interrupt ends the sleep of a waiter whose context is done. A futex cannot wake
// one chosen sleeper, so it wakes all. After a deadline the sleep ends by itself.
func (s *semState) interrupt(ctx context.Context) {
	defer s.leave()
	if s.enter() && s.asleep.Load() && semSleepLimit(ctx, futexRecheck) > 0 {
		s.slot.wakeAll(s.set.bell, s.index)
	}
}
