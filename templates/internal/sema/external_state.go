//go:build sema && sema_interop

package sema

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"
)

// The calls on an External, which are the same for every kind and route.

// externalSleepLimit is how late a waiter may notice cancellation or Close. Nothing can
// end its sleep early but a post, or a wake-up that another program might not expect.
const externalSleepLimit = 25 * time.Millisecond

// externalNoun is what errors call an External.
const externalNoun semNoun = "semaphore"

// An externalSem is one of the system's semaphores.
type externalSem interface {
	take() (bool, error)
	sysSleep(limit time.Duration) (taken bool, err error)
	raise() error
	count() (int, error)
}

type externalState struct {
	semGuard
	closed atomic.Bool

	sem     externalSem
	polls   bool             // the system has no timed wait
	isGone  func(error) bool // tells the errors of a semaphore that has been removed, if one can be
	release func()           // gives back what opening took, if anything

	queue   semQueue
	closing sync.Mutex
}

// externalDo runs call, and keeps Close from finishing meanwhile.
func externalDo[T any](s *externalState, call func() (T, error)) (result T, err error) {
	s.calls.Add(1)
	defer s.leave()
	if s.closed.Load() {
		return result, fs.ErrClosed
	}
	result, err = call()
	return result, s.explain(err)
}

func (s *externalState) explain(err error) error {
	if err != nil && s.isGone != nil && s.isGone(err) {
		return fmt.Errorf("%w: %w", ErrRemoved, err)
	}
	return err
}

func (s *externalState) try(time.Duration) (bool, error) { return externalDo(s, s.sem.take) }

func (s *externalState) sleep(_ context.Context, limit time.Duration) (bool, error) {
	return externalDo(s, func() (bool, error) { return s.sem.sysSleep(limit) })
}

func (s *externalState) wait(ctx context.Context) (taken bool, err error) {
	if s.enterQuickly() {
		if !s.closed.Load() {
			taken, _ = s.sem.take() // If this fails, so will the next try.
		}
		semLeaveQuickly(&s.quickCall)
	}
	if !taken {
		longest := externalSleepLimit
		if s.polls {
			longest = 0
		}
		taken, err = s.queue.wait(ctx, s, longest)
	}
	raceAcquire()
	return taken, err
}

func (s *externalState) tryWait() (bool, error) {
	defer raceAcquire()
	return s.try(0)
}

func (s *externalState) post() (err error) {
	raceRelease()
	if !s.enterQuickly() {
		_, err = externalDo(s, func() (bool, error) { return false, s.sem.raise() })
		return err
	}
	err = fs.ErrClosed
	if !s.closed.Load() {
		err = s.sem.raise()
	}
	semLeaveQuickly(&s.quickCall)
	return s.explain(err)
}

func (s *externalState) value() (int, error) { return externalDo(s, s.sem.count) }

func (s *externalState) close() error {
	s.closing.Lock() // A second Close must not return while the memory is still in use.
	defer s.closing.Unlock()
	if s.closed.Swap(true) {
		return fs.ErrClosed
	}
	s.awaitCalls()
	if s.release != nil {
		s.release()
	}
	return nil
}
