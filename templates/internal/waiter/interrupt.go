package waiter

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Ending a sleep early.
//
// The kernel serves sleepers in order, so one that gets up now and then to look at its
// context goes to the back each time, and starves beside programs that do not. On Linux
// it can sleep on instead, because a signal to its thread ends the call.

const (
	// shortSleep is the longest sleep that nothing but a post can end early. So this
	// is how late such a waiter may notice cancellation, Close or Remove.
	shortSleep = 25 * time.Millisecond

	// longSleep is the longest in SleepLong. Every sleep needs some limit, as the
	// kernel would start one without again after a signal.
	longSleep = 24 * time.Hour
)

// Longest returns how long a sleep may last, which is no time at all if waiters must poll.
func Longest(hasTimedWait, isInterruptible bool) time.Duration {
	switch {
	case !hasTimedWait:
		return 0
	case isInterruptible:
		return longSleep
	}
	return shortSleep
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

// CanInterrupt reports whether this system has SleepLong.
func CanInterrupt() bool { return system{}.interruptSignal() != nil }

// SleepLong calls sleep, which must end with EINTR for a signal, in such a way that ctx
// and Interrupt can end it. Before that it asks hasEnded, in case Interrupt has just come.
func (q *Queue) SleepLong(ctx context.Context, limit time.Duration, hasEnded func() bool, sleep func(time.Duration) (bool, error)) (bool, error) {
	// The last threads must pass from one waiter to the next, or those that have none would starve.
	if wait.AreThreadsScarce() {
		limit = base.Min(limit, shortSleep)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if signal.Ignored(system{}.interruptSignal()) || (system{}).blocksInterrupts() {
		return sleep(base.Min(limit, shortSleep))
	}
	if stop := q.Watch(ctx, q); stop != nil {
		defer stop()
	}
	q.sleeps++
	q.sleeper.Store(uint64(q.sleeps)<<32 | uint64(system{}.thread()))
	defer q.sleeper.Store(0)
	if ctx.Err() != nil || hasEnded() {
		return false, nil
	}
	return sleep(limit)
}

// Cancel is Interrupt. It is needed after a deadline too, as sem_timedwait goes by a clock that can be set back.
func (q *Queue) Cancel(context.Context) { q.Interrupt() }

// Interrupt ends the call of SleepLong that is in progress, if there is one.
// A signal may come before the thread is asleep, so it is repeated until the call is over.
func (q *Queue) Interrupt() {
	began := wait.Clock()
	for sleeper := q.sleeper.Load(); sleeper != 0 && q.sleeper.Load() == sleeper; {
		catchInterrupts()
		system{}.interrupt(uint32(sleeper))
		time.Sleep(wait.Pause(wait.Clock()-began, shortSleep))
	}
}

// catchInterrupts undoes a signal.Ignore that came during a sleep, which nothing could
// otherwise end. Go's handler then discards the signal, so the program still gets none.
func catchInterrupts() {
	if interrupt := (system{}).interruptSignal(); signal.Ignored(interrupt) {
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, interrupt)
		signal.Stop(caught)
	}
}

// A system gets its methods from the file for Linux. Those hide the defaults below.
type system struct{ defaults }

type defaults struct{}

func (defaults) interruptSignal() os.Signal { return nil }
func (defaults) blocksInterrupts() bool     { return false }
func (defaults) thread() uint32             { return 0 }
func (defaults) interrupt(uint32)           {}
