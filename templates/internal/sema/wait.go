//go:build sema

package sema

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Waiting, for a count or for another process to get out of the way.

// A semSource is anything that has counts to wait for.
type semSource interface {
	// try takes a count if there is one. A newcomer has waited for no time.
	try(waited time.Duration) (taken bool, err error)

	// sleep waits in the kernel once, for at most limit, and tries to take a count.
	// The same goroutine that sleeps takes the count, so cancelling cannot lose one.
	sleep(ctx context.Context, limit time.Duration) (taken bool, err error)
}

// A semCrowdSource can also sleep without a thread of its own, at least sometimes.
type semCrowdSource interface {
	sleepInCrowd(ctx context.Context) (slept, taken bool, err error)
}

// A goroutine blocked in the kernel holds a thread, and Go aborts at 10,000.
// So one goroutine for each source waits there while the rest queue in Go,
// and when semThreads is full, the waiters of further sources share one or poll.
var semThreads = make(chan struct{}, backendThreads)

// semPollers counts the goroutines that are polling.
var semPollers atomic.Int32

// A semQueue is this process's waiters on one source.
type semQueue struct {
	makeTurn sync.Once
	turn     chan struct{} // full while a goroutine is at the head of the queue

	// Only the goroutine at the head of the queue uses these.
	began    time.Duration // when its wait began, by semClock
	yielded  time.Duration // when one last called Gosched
	lostRace bool          // it has been woken for a count that another then took
}

var errSemInSynctest = fmt.Errorf("%w: cannot wait inside testing/synctest, because the bubble's clock does not wait for the kernel or for other processes", errors.ErrUnsupported)

// wait goes on until it has taken a count, the source fails, or ctx is done.
// No sleep lasts more than longest. If that is zero, it polls instead.
func (q *semQueue) wait(ctx context.Context, source semSource, longest time.Duration) (taken bool, err error) {
	if taken, err = source.try(0); taken || err != nil {
		return taken, err
	}
	if inSynctest() {
		return false, errSemInSynctest
	}
	q.makeTurn.Do(func() { q.turn = make(chan struct{}, 1) })
	select {
	case q.turn <- struct{}{}: // This is cheaper than the select below.
	default:
		select {
		case q.turn <- struct{}{}:
		case <-ctx.Done():
			return false, nil
		}
	}
	defer func() { <-q.turn }()

	q.began, q.lostRace = semClock(), false
	// To Go's scheduler, a goroutine that only ever blocks in system calls has
	// been running all along. After 10 ms it steps in, and its monitor thread
	// goes back to waking every 20 µs, which can double the cost of a wait.
	if q.began-q.yielded > 5*time.Millisecond {
		q.yielded = q.began
		runtime.Gosched()
	}
	for !taken && err == nil && ctx.Err() == nil {
		taken, err = semAttempt(ctx, source, q.began, longest)
	}
	return taken, err
}

// semAttempt waits for a while, in the kernel if it can, and tries to take a count.
func semAttempt(ctx context.Context, source semSource, began, longest time.Duration) (bool, error) {
	var threads chan struct{} // It stays nil, and so never has room, if there is no time to sleep for.
	if semSleepLimit(ctx, longest) > 0 {
		threads = semThreads
	}
	select {
	case threads <- struct{}{}:
	default:
		if crowd, ok := source.(semCrowdSource); ok && threads != nil {
			if slept, taken, err := crowd.sleepInCrowd(ctx); slept || taken || err != nil {
				return taken, err
			}
		}
		waited := semClock() - began
		if taken, err := source.try(waited); taken || err != nil || !pauseForThread(ctx, threads, waited) {
			return taken, err
		}
	}
	defer func() { <-threads }()
	return source.sleep(ctx, semSleepLimit(ctx, longest))
}

// semSleepLimit ends a sleep by the context's deadline, so that no one has to be woken for that.
func semSleepLimit(ctx context.Context, longest time.Duration) time.Duration {
	deadline, ok := ctx.Deadline()
	if !ok {
		return longest
	}
	if left := time.Until(deadline); left > 0 {
		return semMin(left, longest)
	}
	return 0
}

// pauseForThread waits between two polls, and reports whether it got a thread instead.
// The longest pause grows with the number of pollers, so that their total cost stays level.
func pauseForThread(ctx context.Context, threads chan<- struct{}, waited time.Duration) bool {
	longest := 2*time.Millisecond + time.Duration(semPollers.Add(1))*semShortestPause
	defer semPollers.Add(-1)
	timer := time.NewTimer(semPause(waited, semMin(longest, time.Second)))
	defer timer.Stop()
	select {
	case threads <- struct{}{}:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

const semShortestPause = 50 * time.Microsecond

// semPause is the back-off of everything that looks again and again. A pause is a
// quarter of the time waited so far, so it makes no wait much longer than it had to be.
func semPause(waited, longest time.Duration) time.Duration {
	return semMin(semShortestPause+waited/4, longest)
}

// semPatience is how long a call waits for another process to get out of its way.
var semPatience = 10 * time.Second

func semDeadline() time.Time { return time.Now().Add(semPatience) }

// A semObstacle is the error of an attempt that is worth repeating.
type semObstacle struct{ error }

func semWaitingFor(format string, args ...any) error {
	return semObstacle{fmt.Errorf("waiting for "+format, args...)}
}

// semRetry repeats try for as long as it meets an obstacle, up to the deadline.
// No lock is ever waited for in the kernel, because such a wait has no time
// limit, and can fail with a false report of deadlock.
func semRetry(deadline time.Time, try func() error) error {
	for began := semClock(); ; time.Sleep(semPause(semClock()-began, 5*time.Millisecond)) {
		var obstacle semObstacle
		if err := try(); !errors.As(err, &obstacle) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w after %v of %w", os.ErrDeadlineExceeded, semPatience, obstacle.error)
		}
	}
}

var semEpoch = time.Now()

// semClock is monotonic, and half the cost of time.Now.
func semClock() time.Duration { return time.Since(semEpoch) }

// inSynctest reports whether the caller is inside a testing/synctest bubble. There
// the time lacks its monotonic part, which Round strips. Outside one it lacks that
// part only from the year 2157, when a time.Time has no room left for it.
func inSynctest() bool {
	now := time.Now()
	return now == now.Round(0) && now.Year() < 2157 //nolint:staticcheck // Equal ignores the monotonic part.
}

// semMin is the built-in min, which a module whose go line is before 1.21 cannot use.
func semMin[T ~int | ~int64 | ~uint32](a, b T) T {
	if a < b {
		return a
	}
	return b
}
