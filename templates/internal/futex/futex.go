// Package futex is the back end for unnamed semaphores in pure Go. A semaphore is a count
// in the set's mapped file, and a futex: a word that the kernel lets a thread sleep on
// until another wakes it. It uses no kernel resource, and makes no system call unless a
// waiter is asleep.
//
// Each semaphore has a [slot] in the file, with the same layout for 32-bit and 64-bit
// processes. The set as a whole has one more futex, the [groupFutex], and a wake log.
//
// Post raises the count, and wakes a sleeper if one has asked for that. Wait lowers the
// count if it can. Otherwise it may spin for a moment (spin.go), and then sleeps on the
// slot's futex. The comment on [slot] says why no wake-up is lost.
//
// Each sleeper takes a thread. When threads are scarce, further waiters on a set join its
// waiter [group], and one goroutine, the listener, sleeps on the group futex for them all.
// A poster then notifies the group futex too, and the wake log tells the listener whom to wake.
package futex

import (
	"context"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/wait"
	"github.com/semaconf/semaconf/templates/internal/waiter"
)

// MaxValue is the highest count.
const MaxValue = 1<<30 - 1

// recheck is the longest that a waiter sleeps. It then looks at the count, in
// case a poster died after it raised the count and before it sent the wake-up.
const recheck = time.Second

// A running process takes a count long before a sleeping one can wake, which is quick but
// can starve the sleeper. So a waiter that has been overtaken for starvedAfter says so in
// the slot. Newcomers then give way: they leave the count, and sleep behind that waiter.
// In case it has died, they give way for no longer than giveWayFor.
const (
	starvedAfter = 50 * time.Millisecond
	giveWayFor   = 20 * time.Millisecond
)

// Backend implements [set.Backend].
type Backend struct{ Calls wait.Futex }

func (b Backend) Traits() set.Traits {
	return set.Traits{
		ABI:        "unnamed futex",
		MaxValue:   MaxValue,
		StopsAtMax: true,
		TimedWait:  b.Calls.Available(),
		StateSize:  int(unsafe.Sizeof(slot{})),
		NewSlot:    newSlot,
		WakeAll:    b.wakeAll,
	}
}

func (b Backend) Open(s *set.Set) error {
	shared, sems := &group{futex: b.groupFutexOf(s.File)}, make([]semaphore, len(s.Sems))
	for i := range sems {
		sems[i].Semaphore, sems[i].slot, sems[i].group = &s.Sems[i], slotOf(s.File, i), shared
		s.Sems[i].Handle = &sems[i]
	}
	return nil
}

// The semaphores are only words in the file, so the system has nothing of its
// own to make, to lose or to destroy.

func (Backend) Create(*set.Set) error          { return nil }
func (Backend) Find(*file.File, int) error     { return nil }
func (Backend) Destroy(*file.File, bool) error { return nil }

func (b Backend) groupFutexOf(f *file.File) groupFutex {
	lines := unsafe.Slice((*line)(unsafe.Pointer(slotOf(f, 0))), base.Min(f.Len, 1+logLength))
	futex := groupFutex{word: &lines[0].groupWord, log: lines[1:], calls: b.Calls}
	if !b.Calls.Available() {
		futex.calls = poller{b.Calls}
	}
	return futex
}

func (b Backend) wakeAll(f *file.File) {
	futex := b.groupFutexOf(f)
	for i := 0; i < int(f.Len); i++ {
		slotOf(f, i).count.Store(dead)
		slotOf(f, i).wakeAll(futex, i)
	}
}

// A poller takes the place of the calls on a release of the system that has no futex.
type poller struct{ wait.Futex }

func (poller) Wake(*atomic.Uint32, int) {}

func (poller) Wait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	began := wait.Clock()
	for waited := time.Duration(0); waited < limit && word.Load() == value; waited = wait.Clock() - began {
		time.Sleep(wait.Pause(waited, 2*time.Millisecond))
	}
	return nil
}

// A semaphore is a [set.Handle] and a [set.Sleeper].
type semaphore struct {
	*set.Semaphore
	slot   *slot
	group  *group
	asleep atomic.Bool // the head of the queue is in TakeWithin
}

func (s *semaphore) Wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if sem, slot := s.Semaphore, s.slot; sem.EnterQuickly() {
		taken := sem.Set.IsUsable() && slot.takeQuickly()
		sem.LeaveQuickly()
		if taken {
			waiter.RaceAcquire()
			return nil
		}
	}
	return s.WaitOn(ctx, s, recheck)
}

func (s *semaphore) Post() (err error) {
	sem := s.Semaphore
	if !sem.EnterQuickly() {
		return sem.Post()
	}
	waiter.RaceRelease()
	if sem.Set.IsUsable() {
		err = s.Raise()
	} else {
		err = sem.Set.State()
	}
	sem.LeaveQuickly()
	return base.PathError("semaphore post", sem.Set.Path, err)
}

func (s *semaphore) Try(waited time.Duration) (bool, error) {
	if waited > 0 {
		return set.Do(s.Semaphore, s.Take)
	}
	return set.Do(s.Semaphore, func() (bool, error) { return s.slot.spin(s.group.futex.calls), nil })
}

func (s *semaphore) Take() (bool, error) { return s.slot.take(), nil }

func (s *semaphore) Raise() error {
	if s.slot.count.Add(1) > MaxValue {
		return s.refusePost()
	}
	if s.slot.signal.Load()&armed != 0 {
		s.slot.wake(s.group.futex, s.Index)
	}
	return nil
}

// refusePost undoes a post that raised the count too far.
func (s *semaphore) refusePost() error {
	s.slot.trim()
	if err := s.Set.State(); err != nil {
		return err
	}
	return base.ErrOverflow
}

func (s *semaphore) Zero() error {
	update(&s.slot.count, func(n uint32) uint32 { return n & dead })
	return nil
}

func (s *semaphore) Count() (int, error) {
	return int(base.Min(s.slot.count.Load()&^dead, MaxValue)), nil
}

func (s *semaphore) Identity() base.Identity {
	return base.Identity{Offset: int64(s.Set.Offset(s.Index))}
}

func (s *semaphore) Interrupt() {
	s.Set.File.Shield(func() {
		s.slot.wakeAll(s.group.futex, s.Index)
		s.group.futex.notify(s.Index) // Close also waits for the listener, even if its group is empty.
	})
}

func (s *semaphore) Close() {}

func (s *semaphore) TakeWithin(ctx context.Context, limit time.Duration) (bool, error) {
	if stop := s.Queue().Watch(ctx, s); stop != nil {
		defer stop()
	}
	s.asleep.Store(true)
	defer s.asleep.Store(false)
	return s.sleepWith(ctx, limit, func(signal uint32, limit time.Duration) error {
		return s.group.futex.calls.Wait(&s.slot.signal, signal, limit)
	})
}

// sleepWith is one round of waiting. It calls block to sleep while the slot's signal is unchanged.
func (s *semaphore) sleepWith(ctx context.Context, limit time.Duration, block func(signal uint32, limit time.Duration) error) (taken bool, err error) {
	slot := s.slot
	starved := s.Queue().LostRace && wait.Clock()-s.Queue().Began > starvedAfter
	if starved {
		slot.starved.Add(1)
	}
	slot.waiters.Add(1)

	signal := slot.arm()
	empty := slot.count.Load() == 0
	givesWay := !empty && !starved && slot.starved.Load() != 0
	if givesWay {
		limit = base.Min(limit, giveWayFor)
	}
	if (empty || givesWay) && ctx.Err() == nil && s.Set.State() == nil {
		err = block(signal, limit)
	}
	if err == nil {
		err = s.Set.State()
	}
	// Giving way must not make a Wait miss its deadline while there is a count.
	taken = err == nil && (givesWay || ctx.Err() == nil) && slot.take()

	switch {
	case starved:
		update(&slot.starved, func(n uint32) uint32 { return n - base.Min(n, 1) })
	case givesWay && taken:
		slot.starved.Store(0) // Those who were ahead have been served, or have died.
	case !taken && slot.wasPosted(signal):
		s.Queue().LostRace = true
	}
	if slot.waiters.Add(^uint32(0)) != 0 {
		slot.arm()
		if slot.count.Load() != 0 {
			slot.wake(s.group.futex, s.Index)
		}
	}
	return taken, err
}

// Cancel ends the sleep of a waiter whose context is done. A futex cannot wake
// one chosen sleeper, so it wakes all. After a deadline the sleep ends by itself.
func (s *semaphore) Cancel(ctx context.Context) {
	_, _ = set.Do(s.Semaphore, func() (bool, error) { // If the set has ended, so has the sleep.
		if s.asleep.Load() && wait.SleepLimit(ctx, recheck) > 0 {
			s.slot.wakeAll(s.group.futex, s.Index)
		}
		return false, nil
	})
}
