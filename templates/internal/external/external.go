// Package external has the calls on another program's semaphore, which are the
// same for every kind. The packages below it are the routes to each kind.
package external

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/waiter"
)

// An Object is one of the system's semaphores. Its methods are those of set.Handle.
type Object interface {
	Take() (taken bool, err error)
	TakeWithin(ctx context.Context, limit time.Duration) (taken bool, err error)
	Raise() error
	Count() (int, error)
}

// interrupter is nil except on Linux.
var interrupter waiter.Interrupter

// A Sem is an open semaphore. A route sets the exported fields, and the API documents the calls.
type Sem struct {
	guard  waiter.Guard
	closed atomic.Bool

	Object        Object
	Polls         bool             // the system has no timed wait
	Interruptible bool             // a signal ends TakeWithin
	IsGone        func(error) bool // tells the errors of a semaphore that has been removed, if one can be
	Release       func()           // gives back what opening took, if anything

	queue   waiter.Queue
	closing sync.Mutex
	waits   atomic.Int32 // the calls of Wait that may be in a long sleep
	watched atomic.Bool  // a look is due
}

// do runs call, and keeps Close from finishing meanwhile.
func do[T any](s *Sem, call func() (T, error)) (result T, err error) {
	s.guard.Enter()
	defer s.guard.Leave()
	if s.closed.Load() {
		return result, fs.ErrClosed
	}
	result, err = call()
	return result, s.explain(err)
}

func (s *Sem) explain(err error) error {
	if err != nil && s.IsGone != nil && s.IsGone(err) {
		return fmt.Errorf("%w: %w", base.ErrRemoved, err)
	}
	return err
}

// Try makes s a waiter.Source.
func (s *Sem) Try(time.Duration) (bool, error) { return do(s, s.Object.Take) }

func (s *Sem) sleepsLong() bool { return s.Interruptible && interrupter != nil }

func (s *Sem) interrupt() {
	if s.sleepsLong() {
		interrupter.Interrupt(&s.queue)
	}
}

// Sleep makes s a waiter.Source.
func (s *Sem) Sleep(ctx context.Context, limit time.Duration) (bool, error) {
	sleep := func(limit time.Duration) (bool, error) { return s.Object.TakeWithin(ctx, limit) }
	return do(s, func() (bool, error) {
		if s.sleepsLong() {
			return interrupter.SleepLong(ctx, &s.queue, limit, s.closed.Load, sleep)
		}
		return sleep(limit)
	})
}

// Wait goes on until it has taken a count, a call fails, or ctx is done.
func (s *Sem) Wait(ctx context.Context) (taken bool, err error) {
	if s.guard.EnterQuickly() {
		if !s.closed.Load() {
			taken, _ = s.Object.Take() // If this fails, so will the next try.
		}
		s.guard.LeaveQuickly()
	}
	if !taken {
		taken, err = s.waitInQueue(ctx)
	}
	waiter.RaceAcquire()
	return taken, err
}

func (s *Sem) waitInQueue(ctx context.Context) (bool, error) {
	if s.sleepsLong() {
		s.waits.Add(1)
		defer s.waits.Add(-1)
		s.lookLater(false)
	}
	return s.queue.Wait(ctx, s, waiter.Longest(!s.Polls, s.sleepsLong()))
}

// TryWait takes one from the count unless it is zero.
func (s *Sem) TryWait() (bool, error) {
	defer waiter.RaceAcquire()
	return s.Try(0)
}

// Post adds one to the count.
func (s *Sem) Post() (err error) {
	waiter.RaceRelease()
	if !s.guard.EnterQuickly() {
		_, err = do(s, func() (bool, error) { return false, s.Object.Raise() })
		return err
	}
	err = fs.ErrClosed
	if !s.closed.Load() {
		err = s.Object.Raise()
	}
	s.guard.LeaveQuickly()
	return s.explain(err)
}

// Value returns the count.
func (s *Sem) Value() (int, error) { return do(s, s.Object.Count) }

// Close ends this use of the semaphore, once no call is using it.
func (s *Sem) Close() error {
	s.closing.Lock() // A second Close must not return while the memory is still in use.
	defer s.closing.Unlock()
	if s.closed.Swap(true) {
		return fs.ErrClosed
	}
	s.interrupt()
	s.guard.AwaitCalls()
	s.queue.EndWatch()
	if s.Release != nil {
		s.Release()
	}
	return nil
}
