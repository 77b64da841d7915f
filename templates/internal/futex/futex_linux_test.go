//go:build !sema_protocol

package futex

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
)

// These do by hand the part of a Post that a process got through before it died.
func TestPosterDiesBeforeWaking(t *testing.T) {
	for name, halfPost := range map[string]func(*slot){
		"after raising the count": func(f *slot) { f.count.Add(1) },
		"after clearing the flag": func(f *slot) { f.count.Add(1); f.signal.Add(1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set, path := newSet(t, base.Config{})
			waiter := sematest.StartChild(t, WaitOnce, path, 0)
			slot := set.At(0).slot
			for waiter.Line(); slot.signal.Load()&armed == 0; {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(sematest.Brief)
			halfPost(slot)
			for deadline := time.Now().Add(2 * time.Second); slot.count.Load() != 0; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("a waiter slept on a positive count for 2 seconds")
				}
			}
			waiter.Finish()
		})
	}
}

// Only an interrupt ends these sleeps in time, however often the context is used.
func TestCancelInterruptsSleep(t *testing.T) {
	set, _ := newSet(t, base.Config{})
	s := set.At(0)
	for uses := range 4 {
		ctx, cancel := context.WithCancel(context.Background())
		for range uses {
			_, err := s.Sleep(ctx, time.Microsecond)
			sematest.Must(t, err)
		}
		time.AfterFunc(sematest.Brief, cancel)
		giveUp := time.Now().Add(sematest.Ample)
		for ctx.Err() == nil {
			_, err := s.Sleep(ctx, sematest.Ample)
			sematest.Must(t, err)
		}
		if time.Now().After(giveUp) {
			t.Fatalf("after %d uses of a context, cancelling it woke no one", uses)
		}
	}
}

// This does by hand the two halves of a Post at MaxValue, with other calls between them.
func TestPostRacesAtMaxValue(t *testing.T) {
	for name, c := range map[string]struct {
		between func(*semaphore) error
		want    int // the count if the Post is refused
	}{
		"Reset": {(*semaphore).Reset, 0},
		"Wait":  {func(s *semaphore) error { return s.Wait(context.Background()) }, MaxValue - 1},
	} {
		set, _ := newSet(t, base.Config{Value: MaxValue})
		s := set.At(0)
		s.slot.count.Add(1)
		sematest.Must(t, c.between(s))
		err := s.refusePost()
		if err == nil {
			c.want++
		} else {
			sematest.WantErr(t, "Post", err, base.ErrOverflow)
		}
		if n, _ := s.Value(); n != c.want {
			t.Errorf("with %s inside it, Post returned %v and left a count of %d, want %d", name, err, n, c.want)
		}
	}
}

// This does by hand what a greedy holder does, since a real one can lose the race:
// it wakes the waiter, and has taken the count back before the waiter looks.
func TestGreedyHolderStarvesNoOne(t *testing.T) {
	set, _ := newSet(t, base.Config{})
	s := set.At(0)
	served := make(chan error, 1)
	go func() { served <- set.At(0).Wait(context.Background()) }()
	for turns := 0; s.slot.starved.Load() == 0; turns++ {
		if turns == 200 {
			t.Fatal("a waiter was overtaken 200 times, and made no claim")
		}
		s.slot.wake(set.group().futex, 0)
		time.Sleep(starvedAfter / 5)
	}
	time.Sleep(sematest.Brief)
	s.slot.count.Add(1)
	if s.slot.takeQuickly() || s.slot.spin(sysfutex.Calls{}) {
		t.Fatal("a newcomer went ahead of a starved waiter")
	}
	s.slot.wake(set.group().futex, 0)
	sematest.Must(t, <-served)
	if s.slot.starved.Load() != 0 {
		t.Error("the claim outlasted the wait")
	}
}

// Each event happens in another use of the set, in place of this waiter's sleep.
func TestOnlyAPostCanOvertake(t *testing.T) {
	for name, c := range map[string]struct {
		event            func(t *testing.T, other *semaphore)
		wakes, overtakes bool
	}{
		"a post that another takes": {func(t *testing.T, other *semaphore) {
			sematest.Must(t, other.Post())
			sematest.Must(t, other.Wait(sematest.Context(t)))
		}, true, true},
		"another's cancellation": {func(t *testing.T, other *semaphore) {
			ctx, cancel := context.WithCancel(context.Background())
			done := startSleeper(ctx, t, other)
			cancel()
			sematest.WantErr(t, "Wait", awaitWakeUp(t, done), context.Canceled)
		}, true, false},
		"another's deadline": {func(t *testing.T, other *semaphore) {
			for range 10 {
				ctx, cancel := context.WithTimeout(context.Background(), 2*time.Millisecond)
				sematest.WantErr(t, "Wait", other.Wait(ctx), context.DeadlineExceeded)
				cancel()
			}
		}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			set, path := newSet(t, base.Config{})
			other, err := openSet(path)
			sematest.Must(t, err)
			defer func() { sematest.Must(t, other.Close()) }()
			s, woken := set.At(0), false
			_, err = s.sleepWith(context.Background(), recheck, func(signal uint32, _ time.Duration) error {
				c.event(t, other.At(0))
				woken = s.slot.signal.Load() != signal
				return nil
			})
			sematest.Must(t, err)
			if woken != c.wakes || s.Queue().LostRace != c.overtakes {
				t.Errorf("woken is %t and overtaken is %t, want %t and %t", woken, s.Queue().LostRace, c.wakes, c.overtakes)
			}
		})
	}
}

func TestDeadStarvedWaiterFailsNoWait(t *testing.T) {
	set, _ := newSet(t, base.Config{Value: 2})
	s := set.At(0)
	s.slot.starved.Add(1)
	if taken, err := s.TryWait(); !taken {
		t.Errorf("TryWait left a count to a dead waiter: %v", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() { // This cancels the Wait while it is standing back.
		for s.slot.waiters.Load() == 0 && ctx.Err() == nil {
			runtime.Gosched()
		}
		cancel()
	}()
	sematest.Must(t, s.Wait(ctx))
	if s.slot.starved.Load() != 0 {
		t.Error("the dead waiter's claim was not cleared")
	}
}

// A queuedContext reports the first call of Done, which Wait makes as it joins the queue behind another.
type queuedContext struct {
	context.Context
	isQueued atomic.Bool
}

func (c *queuedContext) Done() <-chan struct{} {
	c.isQueued.Store(true)
	return c.Context.Done()
}

// These waiters never wake by themselves, so a slow machine changes none of their steps.
func TestPatienceCountsFromTheStartOfEachWait(t *testing.T) {
	set, _ := newSet(t, base.Config{})
	s := set.At(0)
	awaitSleeper := func() { sematest.Eventually(t, "a sleeper", func() bool { return hasSleeper(t, &s.slot.signal) }) }
	first := inBackground(func() error { return s.WaitOn(context.Background(), s, time.Hour) })
	awaitSleeper()
	ctx := &queuedContext{Context: context.Background()}
	second := inBackground(func() error { return s.WaitOn(ctx, s, time.Hour) })
	sematest.Eventually(t, "a place in the queue", ctx.isQueued.Load)
	time.Sleep(starvedAfter)
	sematest.Must(t, s.Post())
	sematest.Must(t, awaitWakeUp(t, first))

	awaitSleeper()
	s.slot.wake(set.group().futex, 0) // This is a post whose count another has taken.
	awaitSleeper()
	if s.slot.starved.Load() != 1 {
		t.Error("a waiter that had queued for starvedAfter was overtaken, and made no claim")
	}
	sematest.Must(t, s.Post())
	sematest.Must(t, awaitWakeUp(t, second))
}
