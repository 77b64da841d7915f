//go:build sema

package sema

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

// semRecheck is the longest that a waiter sleeps. It then looks at the count, in
// case a poster died after it raised the count and before it sent the wake-up.
const semRecheck = time.Second

var errSemInSynctest = fmt.Errorf("%w: cannot wait inside testing/synctest, because the bubble's clock does not wait for the kernel or for other processes", errors.ErrUnsupported)

// A goroutine blocked in the kernel holds a thread, and Go aborts at 10,000.
// So one goroutine for each semaphore waits there while the rest queue in Go,
// and when semThreads is full, the waiters of further semaphores share one or poll.
var semThreads = make(chan struct{}, backendThreads)

// semPollers counts the goroutines that are polling.
var semPollers atomic.Int32

var semEpoch = time.Now()

// semClock is monotonic, and half the cost of time.Now.
func semClock() time.Duration { return time.Since(semEpoch) }

// waitSlowly is Wait for a caller that found no count at once.
func (s *semState) waitSlowly(ctx context.Context) error {
	if taken, err := s.poll(0); taken {
		raceAcquire()
		return nil
	} else if err != nil {
		return s.fail("wait", err)
	}
	if inSynctest(time.Now()) {
		return s.fail("wait", errSemInSynctest)
	}
	s.makeTurn.Do(func() { s.turn = make(chan struct{}, 1) })
	select {
	case s.turn <- struct{}{}: // This is cheaper than the select below.
	default:
		select {
		case s.turn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() { <-s.turn }()

	began := semClock()
	s.began = began
	// To Go's scheduler, a goroutine that only ever blocks in system calls has
	// been running all along. After 10 ms it steps in, and its monitor thread
	// goes back to waking every 20 µs, which can double the cost of a wait.
	if began-s.yielded > 5*time.Millisecond {
		s.yielded = began
		runtime.Gosched()
	}
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		taken, err := s.attempt(ctx, began)
		if taken {
			raceAcquire()
			return nil
		}
		if err != nil {
			return s.fail("wait", err)
		}
	}
}

// attempt waits for a while, in the kernel if it can, and tries to take a count.
func (s *semState) attempt(ctx context.Context, began time.Duration) (taken bool, err error) {
	var threads chan struct{} // It stays nil where the system has no timed wait.
	if backendSleeps {
		threads = semThreads
	}
	select {
	case threads <- struct{}{}:
	default:
		slept := false
		taken, err = semDo(s.file, func() (taken bool, err error) {
			slept, taken, err = s.sleepInCrowd(ctx)
			return taken, err
		})
		if slept || taken || err != nil {
			return taken, err
		}
		if taken, err = s.poll(semClock() - began); taken || err != nil || !pauseForThread(ctx, threads, semClock()-began) {
			return taken, err
		}
	}
	defer func() { <-threads }()
	return s.sleepOnce(ctx, backendSleepLimit)
}

func (s *semState) poll(waited time.Duration) (bool, error) {
	return semDo(s.file, func() (bool, error) { return s.takeInTurn(waited) })
}

func (s *semState) sleepOnce(ctx context.Context, limit time.Duration) (bool, error) {
	return semDo(s.file, func() (bool, error) { return s.sleep(ctx, limit) })
}

// pauseForThread waits between two polls, and reports whether it got a thread
// instead. The pause grows with the time waited, and with the number of
// pollers, so that their total cost stays level.
func pauseForThread(ctx context.Context, threads chan<- struct{}, waited time.Duration) bool {
	const step = 50 * time.Microsecond
	longest := 2*time.Millisecond + time.Duration(semPollers.Add(1))*step
	defer semPollers.Add(-1)
	timer := time.NewTimer(semMin(step+waited/4, semMin(longest, semRecheck)))
	defer timer.Stop()
	select {
	case threads <- struct{}{}:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

// semMin is the built-in min, which a module whose go line is before 1.21 cannot use.
func semMin[T ~int | ~int64 | ~uint32](a, b T) T {
	if a < b {
		return a
	}
	return b
}
