// Package waiter has what a process keeps for each semaphore that it uses: the queue
// of its goroutines that wait, and the count of calls that Close must wait for. It
// knows the semaphore only as a [Source], and imports base and wait.
package waiter

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A Source is anything that has counts to wait for.
type Source interface {
	// Try takes a count if there is one. On the first try of a Wait, waited is zero.
	Try(waited time.Duration) (taken bool, err error)

	// Sleep waits in the kernel once, for at most limit, and tries to take a count.
	// The same goroutine that sleeps takes the count, so cancelling cannot lose one.
	Sleep(ctx context.Context, limit time.Duration) (taken bool, err error)
}

// A GroupSource can also wait in a waiter group, which shares one thread among many sources.
type GroupSource interface {
	SleepInGroup(ctx context.Context) (slept, taken bool, err error)
}

// pollers counts the goroutines that are polling.
var pollers atomic.Int32

// A Queue is this process's waiters on one source.
type Queue struct {
	turn     chan struct{} // full while a goroutine is at the head of the queue
	Sleeper  atomic.Uint64 // during SleepLong, the number of that call and its thread
	makeTurn sync.Once

	// Only the goroutine at the head of the queue uses these.
	LostRace bool            // it has been woken for a count that another then took
	Began    time.Duration   // when its wait began, by wait.Clock
	yielded  time.Duration   // when one last called Gosched
	Sleeps   uint32          // the calls of SleepLong so far
	lastDone <-chan struct{} // the Done channel of the last sleep's context
	unwatch  func() bool     // ends a lasting watch on that context
}

// Wait goes on until it has taken a count, the source fails, or ctx is done.
// No sleep lasts more than longest. If that is zero, it polls instead.
func (q *Queue) Wait(ctx context.Context, source Source, longest time.Duration) (taken bool, err error) {
	if taken, err = source.Try(0); taken || err != nil {
		return taken, err
	}
	if wait.InSynctest() {
		return false, wait.ErrInSynctest
	}
	q.makeTurn.Do(func() { q.turn = make(chan struct{}, 1) })
	began := wait.Clock()
	atHead := began
	select {
	case q.turn <- struct{}{}: // This is cheaper than the select below.
	default:
		select {
		case q.turn <- struct{}{}:
			atHead = wait.Clock()
		case <-ctx.Done():
			return false, nil
		}
	}
	defer func() { <-q.turn }()

	q.Began, q.LostRace = began, false
	// To Go's scheduler, a goroutine that only ever blocks in system calls has
	// been running all along. After 10 ms it steps in, and its monitor thread
	// goes back to waking every 20 µs, which can double the cost of a wait.
	if atHead-q.yielded > 5*time.Millisecond {
		q.yielded = atHead
		runtime.Gosched()
	}
	for !taken && err == nil && ctx.Err() == nil {
		taken, err = attempt(ctx, source, began, atHead, longest)
	}
	return taken, err
}

// attempt waits for a while, in the kernel if it can, and tries to take a count.
func attempt(ctx context.Context, source Source, began, atHead, longest time.Duration) (bool, error) {
	var threads chan struct{} // It stays nil, and so never has room, if there is no time to sleep for.
	if wait.SleepLimit(ctx, longest) > 0 {
		threads = wait.Threads
	}
	if threads != nil && wait.AreThreadsScarce() {
		if group, ok := source.(GroupSource); ok {
			if slept, taken, err := group.SleepInGroup(ctx); slept || taken || err != nil {
				return taken, err
			}
		}
	}
	select {
	case threads <- struct{}{}:
	default:
		now := wait.Clock()
		if taken, err := source.Try(now - began); taken || err != nil || !pauseForThread(ctx, threads, now-atHead) {
			return taken, err
		}
	}
	defer func() { <-threads }()
	return source.Sleep(ctx, wait.SleepLimit(ctx, longest))
}

// pauseForThread waits between two polls, and reports whether it got a thread instead.
// The longest pause grows with the number of pollers, so that their total cost stays level.
func pauseForThread(ctx context.Context, threads chan<- struct{}, waited time.Duration) bool {
	longest := 2*time.Millisecond + time.Duration(pollers.Add(1))*wait.ShortestPause
	defer pollers.Add(-1)
	timer := time.NewTimer(wait.Pause(waited, base.Min(longest, time.Second)))
	defer timer.Stop()
	select {
	case threads <- struct{}{}:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}
