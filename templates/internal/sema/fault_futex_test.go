//go:build linux && sema_futex && sema_faults

package sema

import (
	"context"
	"testing"
	"time"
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
			_, err := s.sleepOnce(ctx, time.Microsecond)
			semMust(t, err)
		}
		time.AfterFunc(semBrief, cancel)
		giveUp := time.Now().Add(semAmple)
		for ctx.Err() == nil {
			_, err := s.sleepOnce(ctx, semAmple)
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
		raised := s.impl.slot.count.Add(1)
		semMust(t, c.between(s))
		err := s.impl.finishPost(set.file.mapping, raised)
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
