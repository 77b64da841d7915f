//go:build linux && sema_futex && sema_faults

package sema

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// These do by hand the part of a Post that a process got through before it died.
func TestPosterDiesBeforeWaking(t *testing.T) {
	for name, halfPost := range map[string]func(*futexSlot){
		"after raising the count": func(f *futexSlot) { f.count.Add(1) },
		"after clearing the flag": func(f *futexSlot) { f.count.Add(1); f.signal.Add(1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set, path := newSemTestSet(t, Config{})
			waiter := startSemChild(t, waitOnce, path, 0)
			slot := set.At(0).impl.slot
			for waiter.line(); slot.signal.Load()&futexArmed == 0; {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(semBrief)
			halfPost(slot)
			wantTaken(t, set.At(0))
			waiter.finish()
		})
	}
}

// Only an interrupt ends these sleeps in time, however often the context is used.
func TestCancelInterruptsSleep(t *testing.T) {
	set, _ := newSemTestSet(t, Config{})
	s := &set.At(0).impl
	for uses := range 4 {
		ctx, cancel := context.WithCancel(context.Background())
		for range uses {
			_, err := s.sleep(ctx, time.Microsecond)
			semMust(t, err)
		}
		time.AfterFunc(semBrief, cancel)
		giveUp := time.Now().Add(semAmple)
		for ctx.Err() == nil {
			_, err := s.sleep(ctx, semAmple)
			semMust(t, err)
		}
		if time.Now().After(giveUp) {
			t.Fatalf("after %d uses of a context, cancelling it woke no one", uses)
		}
	}
}

// Every wake-up call changes the futex word, so one that stays put shows none.
func TestUncontendedMakesNoCallOrAllocation(t *testing.T) {
	set, path := newSemTestSet(t, Config{})
	dead := startSemChild(t, waitOnce, path, 0)
	dead.line()
	time.Sleep(semBrief)
	dead.kill()
	s := set.At(0)
	semMust(t, s.Post()) // This post makes the one system call that a dead waiter costs.

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	before := s.impl.slot.signal.Load()
	allocs := testing.AllocsPerRun(1000, func() {
		if s.Wait(ctx) != nil || s.Post() != nil {
			t.Error("Wait or Post failed")
		}
	})
	if after := s.impl.slot.signal.Load(); allocs != 0 || after != before {
		t.Errorf("%v allocations, and the futex word went from %d to %d", allocs, before, after)
	}
}

// This does by hand the two halves of a Post at MaxValue, with other calls between them.
func TestPostRacesAtMaxValue(t *testing.T) {
	for name, c := range map[string]struct {
		between func(*Semaphore) error
		want    int // the count if the Post is refused
	}{
		"Reset": {(*Semaphore).Reset, 0},
		"Wait":  {func(s *Semaphore) error { return s.Wait(context.Background()) }, MaxValue - 1},
	} {
		set, _ := newSemTestSet(t, Config{Value: MaxValue})
		s := set.At(0)
		s.impl.slot.count.Add(1)
		semMust(t, c.between(s))
		err := s.impl.refusePost()
		if err == nil {
			c.want++
		} else {
			semWantErr(t, "Post", err, ErrOverflow)
		}
		if n, _ := s.Value(); n != c.want {
			t.Errorf("with %s inside it, Post returned %v and left a count of %d, want %d", name, err, n, c.want)
		}
	}
}

// This does by hand what a greedy holder does, since a real one can lose the race:
// it wakes the waiter, and has taken the count back before the waiter looks.
func TestGreedyHolderStarvesNoOne(t *testing.T) {
	set, _ := newSemTestSet(t, Config{})
	s := &set.At(0).impl
	served := make(chan error, 1)
	go func() { served <- set.At(0).Wait(context.Background()) }()
	for turns := 0; s.slot.starved.Load() == 0; turns++ {
		if turns == 200 {
			t.Fatal("a waiter was overtaken 200 times, and made no claim")
		}
		s.slot.wake(set.impl.bell, 0)
		time.Sleep(futexPatience / 5)
	}
	time.Sleep(semBrief)
	s.slot.count.Add(1)
	if s.takeQuickly() || s.slot.spin() {
		t.Fatal("a newcomer went ahead of a starved waiter")
	}
	s.slot.wake(set.impl.bell, 0)
	semMust(t, <-served)
	if s.slot.starved.Load() != 0 {
		t.Error("the claim outlasted the wait")
	}
}

// Each event happens in another use of the set, in place of this waiter's sleep.
func TestOnlyAPostCanOvertake(t *testing.T) {
	for name, c := range map[string]struct {
		event            func(t *testing.T, other *Semaphore)
		wakes, overtakes bool
	}{
		"a post that another takes": {func(t *testing.T, other *Semaphore) {
			semMust(t, other.Post())
			semMust(t, other.Wait(semContext(t)))
		}, true, true},
		"another's cancellation": {func(t *testing.T, other *Semaphore) {
			ctx, cancel := context.WithCancel(context.Background())
			done := startSleeper(ctx, t, other)
			cancel()
			semWantErr(t, "Wait", awaitWakeUp(t, done), context.Canceled)
		}, true, false},
		"another's deadline": {func(t *testing.T, other *Semaphore) {
			for range 10 {
				ctx, cancel := context.WithTimeout(context.Background(), 2*time.Millisecond)
				semWantErr(t, "Wait", other.Wait(ctx), context.DeadlineExceeded)
				cancel()
			}
		}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			set, path := newSemTestSet(t, Config{})
			other, err := Open(path)
			semMust(t, err)
			defer func() { semMust(t, other.Close()) }()
			s, woken := &set.At(0).impl, false
			_, err = s.sleepWith(context.Background(), futexRecheck, func(signal uint32, _ time.Duration) error {
				c.event(t, other.At(0))
				woken = s.slot.signal.Load() != signal
				return nil
			})
			semMust(t, err)
			if woken != c.wakes || s.queue.lostRace != c.overtakes {
				t.Errorf("woken is %t and overtaken is %t, want %t and %t", woken, s.queue.lostRace, c.wakes, c.overtakes)
			}
		})
	}
}

func TestDeadStarvedWaiterFailsNoWait(t *testing.T) {
	set, _ := newSemTestSet(t, Config{Value: 2})
	s := set.At(0)
	s.impl.slot.starved.Add(1)
	if taken, err := s.TryWait(); !taken {
		t.Errorf("TryWait left a count to a dead waiter: %v", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() { // This cancels the Wait while it is standing back.
		for s.impl.slot.waiters.Load() == 0 && ctx.Err() == nil {
			runtime.Gosched()
		}
		cancel()
	}()
	semMust(t, s.Wait(ctx))
	if s.impl.slot.starved.Load() != 0 {
		t.Error("the dead waiter's claim was not cleared")
	}
}

// Go's collector can crash if a large object gets a finalizer while it is marking.
// This back end opens sets fast enough to hit that moment.
func TestLongSetsOpenDuringCollections(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		_, path := newSemTestSet(t, Config{Len: 10_000})
		for range 4000 {
			set, err := Open(path)
			semMust(t, err)
			semMust(t, set.Close())
		}
	})
}
