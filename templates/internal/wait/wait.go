// Package wait has what every kind of waiting shares. It imports only base.
//
// A wait either sleeps in the kernel or polls. Sleeping takes a thread, so the thread
// limit, [Threads], bounds how many goroutines do it at once. A [Futex] is one way to
// sleep: on a word of shared memory, until another process wakes that word.
//
// Polling is looking again and again, with a [Pause] that grows. [Retry] polls for a call
// that another process is in the way of, until the [Obstacle] has gone or a [Limit] is reached.
package wait

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
)

// ShortestPause is where every back-off begins.
const ShortestPause = 50 * time.Microsecond

// Pause is the back-off of everything that looks again and again. A pause is a
// quarter of the time waited so far, so it makes no wait much longer than it had to be.
func Pause(waited, longest time.Duration) time.Duration {
	return base.Min(ShortestPause+waited/4, longest)
}

// Patience is how long a call waits for another process to get out of its way. Only tests change it.
var Patience = 10 * time.Second

// A Limit says when to stop waiting: at a time, or once a channel is closed.
type Limit struct {
	Deadline time.Time
	Done     <-chan struct{} // may be nil
}

// Within returns the Limit for a wait that begins now, and lasts at most d.
func Within(d time.Duration) Limit { return Limit{Deadline: time.Now().Add(d)} }

// Sleep pauses for d, and reports whether the wait may go on.
func (l Limit) Sleep(d time.Duration) bool {
	select {
	case <-l.Done:
		return false
	default:
		time.Sleep(d)
		return true
	}
}

// An Obstacle is the error of an attempt that is worth repeating.
type Obstacle struct{ error }

// For returns an Obstacle that says what is being waited for.
func For(format string, args ...any) error {
	return Obstacle{fmt.Errorf("waiting for "+format, args...)}
}

// Retry repeats try for as long as it meets an Obstacle, up to the limit.
// No lock is ever waited for in the kernel, because such a wait has no time
// limit, and can fail with a false report of deadlock.
func Retry(limit Limit, try func() error) error {
	for began := Clock(); ; {
		err := try()
		if err == nil {
			return nil
		}
		var obstacle Obstacle
		if !errors.As(err, &obstacle) {
			return err
		}
		if time.Now().After(limit.Deadline) || !limit.Sleep(Pause(Clock()-began, 5*time.Millisecond)) {
			return fmt.Errorf("%w after %v of %w", os.ErrDeadlineExceeded, (Clock() - began).Round(time.Millisecond), obstacle.error)
		}
	}
}

// A Futex is a system's calls for sleeping on a word of shared memory.
type Futex interface {
	// Available reports whether this release of the system has Wait and Wake.
	Available() bool

	// Wait sleeps while word holds value, for at most limit. It may return early.
	Wait(word *atomic.Uint32, value uint32, limit time.Duration) error

	// Wake wakes one sleeper on word if n is 1, and otherwise all.
	Wake(word *atomic.Uint32, n int)

	// Yield lets another thread have the processor.
	Yield()
}

// Threads is the thread limit. It holds a token for each goroutine that is blocked in the
// kernel, since each of those holds a thread, and Go aborts at 10,000 threads. One goroutine
// for each semaphore or pool sleeps there while the rest queue in Go. When Threads is full,
// the waiters on further semaphores and pools poll.
var Threads = make(chan struct{}, 24)

// AreThreadsScarce reports whether the threads that are left should be kept for
// waiter groups, in which the waiters on many semaphores share one thread.
func AreThreadsScarce() bool { return len(Threads) >= 16 }

// ErrInSynctest is the error of a call that would block inside a testing/synctest bubble.
var ErrInSynctest = fmt.Errorf("%w: cannot wait inside testing/synctest, because the bubble's clock does not wait for the kernel or for other processes", errors.ErrUnsupported)

// SleepLimit ends a sleep by the context's deadline, so that no one has to be woken for that.
func SleepLimit(ctx context.Context, longest time.Duration) time.Duration {
	deadline, ok := ctx.Deadline()
	if !ok {
		return longest
	}
	if left := time.Until(deadline); left > 0 {
		return base.Min(left, longest)
	}
	return 0
}

var epoch = time.Now()

// Clock is monotonic, and half the cost of time.Now.
func Clock() time.Duration { return time.Since(epoch) }

// InSynctest reports whether the caller is inside a testing/synctest bubble. There
// the time lacks its monotonic part, which Round strips. Outside one it lacks that
// part only from the year 2157, when a time.Time has no room left for it.
func InSynctest() bool {
	now := time.Now()
	return now == now.Round(0) && now.Year() < 2157 //nolint:staticcheck // Equal ignores the monotonic part.
}
