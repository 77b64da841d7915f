package set

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
	"github.com/semaconf/semaconf/templates/internal/waiter"
)

// A Semaphore is this process's side of one semaphore. The API documents its calls.
type Semaphore struct {
	waiter.Guard
	Set    *Set
	Handle Handle
	Index  int
	queue  atomic.Pointer[waiter.Queue]
}

// Queue returns the semaphore's waiters. It is made on demand, since
// it is large, and a process may wait on only a few of a large set.
func (s *Semaphore) Queue() *waiter.Queue {
	if s.queue.Load() == nil {
		s.queue.CompareAndSwap(nil, new(waiter.Queue))
	}
	return s.queue.Load()
}

// Do runs call unless the set has ended, and keeps the mapping and the handle in place
// meanwhile. If the file is truncated under it, that is an error too.
func Do[T any](s *Semaphore, call func() (T, error)) (result T, err error) {
	s.Enter()
	defer s.Leave()
	var ran bool
	s.Set.File.Shield(func() {
		if s.Set.IsUsable() {
			result, err = call()
			ran = true
		}
	})
	if !ran {
		return result, s.Set.State()
	}
	return result, s.explain(err)
}

// explain gives the reason for a call's failure, if that was a missing semaphore.
func (s *Semaphore) explain(err error) error {
	if isGone := s.Set.traits.IsGone; err == nil || isGone == nil || !isGone(err) {
		return err
	}
	if s.Set.State() == nil && s.Set.hasLost(s.Index) {
		s.Set.FlagDead(file.Gone)
	}
	if why := s.Set.State(); why != nil {
		return base.Caused(why, err)
	}
	return base.Caused(Hidden(), err)
}

// Try makes s a waiter.Source.
func (s *Semaphore) Try(waited time.Duration) (bool, error) {
	if s.Set.traits.TimedWait {
		return Do(s, s.Handle.Take)
	}
	return Do(s, func() (bool, error) { return s.takeInTurn(waited) })
}

// Sleep makes s a waiter.Source.
func (s *Semaphore) Sleep(ctx context.Context, limit time.Duration) (bool, error) {
	sleep := func(limit time.Duration) (bool, error) { return s.Handle.TakeWithin(ctx, limit) }
	return Do(s, func() (bool, error) {
		if interrupter := s.Set.traits.Interrupter; interrupter != nil {
			return interrupter.SleepLong(ctx, s.Queue(), limit, func() bool { return !s.Set.IsUsable() }, sleep)
		}
		return sleep(limit)
	})
}

// Wait takes one from the count, once it can.
func (s *Semaphore) Wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.WaitOn(ctx, s, waiter.Longest(s.Set.traits.TimedWait, s.Set.traits.Interrupter != nil))
}

// WaitOn is Wait, through the given source and with sleeps of the given length.
func (s *Semaphore) WaitOn(ctx context.Context, source waiter.Source, longest time.Duration) error {
	taken, err := s.Queue().Wait(ctx, source, longest)
	if !taken && err == nil {
		return ctx.Err()
	}
	waiter.RaceAcquire()
	return base.PathError("semaphore wait", s.Set.Path, err)
}

// TryWait takes one from the count unless it is zero.
func (s *Semaphore) TryWait() (bool, error) {
	taken, err := Do(s, s.Handle.Take)
	if taken {
		waiter.RaceAcquire()
	}
	return taken, base.PathError("semaphore trywait", s.Set.Path, err)
}

// Post adds one to the count.
func (s *Semaphore) Post() (err error) {
	waiter.RaceRelease()
	if s.EnterQuickly() {
		if err = s.Set.State(); err == nil {
			err = s.explain(s.raise())
		}
		s.LeaveQuickly()
	} else {
		_, err = Do(s, func() (bool, error) { return false, s.raise() })
	}
	return base.PathError("semaphore post", s.Set.Path, err)
}

// raise enforces MaxValue on systems whose own post does not stop there.
// Near the limit, posters take turns so that no two pass the check together.
func (s *Semaphore) raise() error {
	const margin = 4096 // Far fewer posters than this can be between their check and their post.
	set, h := s.Set, s.Handle
	if set.traits.StopsAtMax {
		return h.Raise()
	}
	n, err := h.Count()
	if errors.Is(err, errors.ErrUnsupported) || err == nil && n < set.traits.MaxValue-margin {
		return h.Raise()
	}
	if err != nil {
		return err
	}
	return wait.Retry(wait.Within(wait.Patience), func() error {
		if !set.nearMax.TryLock() { // The file's lock does not keep out goroutines that share its descriptor.
			return wait.For("another goroutine that is posting")
		}
		defer set.nearMax.Unlock()
		unlock, err := set.File.Lock()
		if err != nil {
			return err
		}
		defer unlock()
		if n, err := h.Count(); err != nil {
			return err
		} else if n >= set.traits.MaxValue {
			return base.ErrOverflow
		}
		return h.Raise()
	})
}

// Reset sets the count to zero.
func (s *Semaphore) Reset() error {
	_, err := Do(s, func() (bool, error) { return false, s.Handle.Zero() })
	return base.PathError("semaphore reset", s.Set.Path, err)
}

// Value returns the count.
func (s *Semaphore) Value() (int, error) {
	n, err := Do(s, s.Handle.Count)
	return n, base.PathError("semaphore value", s.Set.Path, err)
}

// Identity returns the system's name for the semaphore.
func (s *Semaphore) Identity() base.Identity { return s.Handle.Identity() }
