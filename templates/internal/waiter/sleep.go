package waiter

import (
	"context"
	"time"
)

const (
	// ShortSleep is the longest sleep that nothing but a post can end early. So this
	// is how late such a waiter may notice cancellation, Close or Remove.
	ShortSleep = 25 * time.Millisecond

	// longSleep is the longest sleep in SleepLong. Every sleep needs some limit, because
	// after a signal the kernel would restart one that had none.
	longSleep = 24 * time.Hour
)

// An Interrupter can end a sleep in the kernel early, so that the sleep may be long.
type Interrupter interface {
	// SleepLong calls sleep in such a way that ctx and Interrupt can end it.
	// Before that it asks hasEnded, in case Interrupt has just come.
	SleepLong(ctx context.Context, q *Queue, limit time.Duration, hasEnded func() bool, sleep func(time.Duration) (bool, error)) (bool, error)

	// Interrupt ends the queue's call of SleepLong, if one is in progress.
	Interrupt(q *Queue)
}

// Longest returns how long a sleep may last, which is no time at all if waiters must poll.
func Longest(hasTimedWait, isInterruptible bool) time.Duration {
	switch {
	case !hasTimedWait:
		return 0
	case isInterruptible:
		return longSleep
	}
	return ShortSleep
}

// A Canceller can end the sleep of a waiter whose context is done.
type Canceller interface{ Cancel(ctx context.Context) }

// Watch arranges for ctx to end the coming sleep, and returns a function that undoes
// this. Doing so costs a tenth as much as the sleep itself. So when one context is
// used twice in a row the watch stays, and Watch returns nil.
func (q *Queue) Watch(ctx context.Context, sleeper Canceller) (stop func() bool) {
	done := ctx.Done()
	again := done == q.lastDone
	if again && q.unwatch != nil {
		return nil
	}
	q.EndWatch()
	if q.lastDone = done; done == nil {
		return nil
	}
	stop = context.AfterFunc(ctx, func() { sleeper.Cancel(ctx) })
	if again {
		q.unwatch, stop = stop, nil
	}
	return stop
}

// EndWatch ends a watch that has stayed. No one else may be waiting.
func (q *Queue) EndWatch() {
	if q.unwatch != nil {
		q.unwatch()
		q.unwatch = nil
	}
}
