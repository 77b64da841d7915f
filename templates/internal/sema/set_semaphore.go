//go:build sema

package sema

import (
	"context"
	"sync"
	"time"
)

// The operations on one semaphore, which are the same for every back end.
// The back end supplies semHandle and these methods:
//
//	takeQuickly  takes a count, if that can be done without calling enter
//	give         posts
//	take         takes a count if there is one
//	takeInTurn   is take for a caller that has been waiting
//	sleep        waits in the kernel once, and tries to take a count
//	sleepInCrowd is sleep for a waiter that has no thread, if the back end can do that
//	zero, count  reset and read the count
//
// All but the first two are called between enter and leave.

// semState is this process's side of one semaphore.
type semState struct {
	semHandle
	file  *semFile
	use   *semUse
	index int

	makeTurn sync.Once
	turn     chan struct{} // full while a goroutine is at the head of the queue

	// Only the goroutine at the head of the queue uses these.
	began   time.Duration // when its wait began, by semClock
	yielded time.Duration // when one last called Gosched
}

func (s *semState) wait(ctx context.Context) error {
	return semInline(func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !s.takeQuickly() {
			return s.waitSlowly(ctx)
		}
		raceAcquire()
		return nil
	})
}

// semInline calls fn. The compiler inlines a function literal that is called
// only once even if it is long, so this puts the quick paths of Wait and Post
// inside their callers. That saves a fifth of their time.
func semInline(fn func() error) error { return fn() }

func (s *semState) post() error {
	raceRelease()
	return s.give()
}

func (s *semState) tryWait() (bool, error) {
	taken, err := s.takeQuickly(), error(nil)
	if !taken {
		taken, err = semDo(s.file, s.take)
	}
	if taken {
		raceAcquire()
	}
	return taken, s.fail("trywait", err)
}

func (s *semState) reset() error {
	_, err := semDo(s.file, func() (bool, error) { return false, s.zero() })
	return s.fail("reset", err)
}

func (s *semState) value() (int, error) {
	n, err := semDo(s.file, s.count)
	return n, s.fail("value", err)
}

// semDo runs call between enter and leave.
func semDo[T any](f *semFile, call func() (T, error)) (result T, err error) {
	if err = f.enter(); err == nil {
		result, err = call()
		err = f.leave(err)
	}
	return result, err
}

func (s *semState) fail(op string, err error) error { return semError(op, s.file.path, err) }
