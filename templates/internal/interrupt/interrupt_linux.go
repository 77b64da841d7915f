// Package interrupt ends a sleep in the kernel early, by a signal to the sleeping thread.
//
// The kernel serves sleepers in order. One that wakes now and then to check its context
// goes to the back each time, and starves beside programs that never do. With this package
// it can stay asleep until it is served or cancelled.
package interrupt

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
	"github.com/semaconf/semaconf/templates/internal/waiter"
)

// BySignal implements [waiter.Interrupter] with SIGURG, by which Go preempts a
// thread. The runtime always catches it, and programs must expect it at any time.
type BySignal struct{}

// A canceller is needed after a deadline too, as sem_timedwait goes by a clock that can be set back.
type canceller struct{ queue *waiter.Queue }

func (c canceller) Cancel(context.Context) { BySignal{}.Interrupt(c.queue) }

// SleepLong implements [waiter.Interrupter].
func (BySignal) SleepLong(ctx context.Context, q *waiter.Queue, limit time.Duration, hasEnded func() bool, sleep func(time.Duration) (bool, error)) (bool, error) {
	// The last threads must pass from one waiter to the next, or those that have none would starve.
	if wait.AreThreadsScarce() {
		limit = base.Min(limit, waiter.ShortSleep)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if signal.Ignored(syscall.SIGURG) || isBlocked() {
		return sleep(base.Min(limit, waiter.ShortSleep))
	}
	if stop := q.Watch(ctx, canceller{q}); stop != nil {
		defer stop()
	}
	q.Sleeps++
	q.Sleeper.Store(uint64(q.Sleeps)<<32 | uint64(syscall.Gettid()))
	defer q.Sleeper.Store(0)
	if ctx.Err() != nil || hasEnded() {
		return false, nil
	}
	return sleep(limit)
}

// Interrupt repeats the signal until the call is over, as one may come before the thread is asleep.
func (BySignal) Interrupt(q *waiter.Queue) {
	began := wait.Clock()
	for sleeper := q.Sleeper.Load(); sleeper != 0 && q.Sleeper.Load() == sleeper; {
		stopIgnoring()
		_ = syscall.Tgkill(syscall.Getpid(), int(uint32(sleeper)), syscall.SIGURG) // It fails only if the thread has ended.
		time.Sleep(wait.Pause(wait.Clock()-began, waiter.ShortSleep))
	}
}

// stopIgnoring undoes a signal.Ignore that came during a sleep, which nothing could
// otherwise end. Go's handler then discards the signal, so the program still gets none.
func stopIgnoring() {
	if signal.Ignored(syscall.SIGURG) {
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, syscall.SIGURG)
		signal.Stop(caught)
	}
}

// isBlocked reports whether this thread's mask keeps the signal out. C code can
// leave it so, and so can the parent of a program that has preemption turned off.
func isBlocked() bool {
	var mask [4]uintptr
	size := uintptr(8)
	if strings.HasPrefix(runtime.GOARCH, "mips") {
		size = 16
	}
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, 0, 0, uintptr(unsafe.Pointer(&mask)), size, 0, 0)
	return errno != 0 || mask[0]&(1<<(syscall.SIGURG-1)) != 0
}
