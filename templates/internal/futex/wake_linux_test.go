//go:build !sema_protocol

package futex

import (
	"context"
	"flag"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/sys"
)

// In a plain build the waiters' own timers would hide a lost wake-up from these
// tests. So templates/wake_linux_test.go also runs them with those timers set to an hour.

var wakePatience = flag.Duration("wake-patience", sematest.Ample, "how long a sleeper may take to wake")

// awaitWakeUp panics if done stays empty, because after a mere failure the
// test's clean-up would wait for the same sleeper.
func awaitWakeUp(t *testing.T, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-time.After(*wakePatience):
		panic(t.Name() + ": the sleeper was not woken")
	}
}

func inBackground(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

// hasSleeper asks the kernel whether a thread sleeps on word. Moving one of
// them to the same word does not wake it, and returns the number moved.
func hasSleeper(t *testing.T, word *atomic.Uint32) bool {
	const compareAndRequeue = 4
	n, _, errno := syscall.Syscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(word)), compareAndRequeue, 0, 1, uintptr(unsafe.Pointer(word)), uintptr(word.Load()))
	sematest.Must(t, sys.SleepError("futex", errno))
	return errno == 0 && n > 0
}

// startSleeper returns once a Wait on s is asleep in the kernel.
func startSleeper(ctx context.Context, t *testing.T, s *semaphore) <-chan error {
	done := inBackground(func() error { return s.Wait(ctx) })
	sematest.Eventually(t, "a sleeper", func() bool { return len(done) > 0 || hasSleeper(t, &s.slot.signal) })
	return done
}

var postToIndex = newSetRole("post-to-index", func(set testSet, n int) error { return set.At(n).Post() })

var removeAtPath = sematest.NewRole("remove-at-path", func(path string, _ int) error { return sets.Remove(path) })

// A wakeScene is a set whose semaphore 7 has a waiter.
type wakeScene struct {
	*testing.T
	set    testSet
	path   string
	cancel func()
}

func (s wakeScene) inChild(role string) error {
	sematest.StartChild(s.T, role, s.path, 7).Finish()
	return nil
}

func (s wakeScene) replaceFile() error {
	if err := os.Rename(s.path, s.path+".old"); err != nil {
		return err
	}
	set, err := sets.Create(s.path, base.Config{Len: 1, Mode: 0o600})
	if err != nil {
		return err
	}
	return set.Close()
}

var wakeEvents = map[string]struct {
	cause   func(wakeScene) error
	want    error
	timeout time.Duration
}{
	"post":         {cause: func(s wakeScene) error { return s.set.At(7).Post() }},
	"child-post":   {cause: func(s wakeScene) error { return s.inChild(postToIndex) }},
	"cancellation": {cause: func(s wakeScene) error { s.cancel(); return nil }, want: context.Canceled},
	"deadline":     {cause: func(wakeScene) error { return nil }, want: context.DeadlineExceeded, timeout: 5 * sematest.Brief},
	"Close":        {cause: func(s wakeScene) error { return awaitWakeUp(s.T, inBackground(s.set.Close)) }, want: fs.ErrClosed},
	"Remove":       {cause: func(s wakeScene) error { return sets.Remove(s.path) }, want: base.ErrRemoved},
	"child-Remove": {cause: func(s wakeScene) error { return s.inChild(removeAtPath) }, want: base.ErrRemoved},
	"deletion":     {cause: func(s wakeScene) error { return os.Remove(s.path) }, want: base.ErrRemoved},
	"replacement":  {cause: wakeScene.replaceFile, want: base.ErrRemoved},
}

// newWakeSet makes a set that is closed before it is removed. In the other order,
// Close would leave a listener that has lost its group to end at its next rescan.
func newWakeSet(t *testing.T) (testSet, string) {
	created, path := newSet(t, base.Config{Len: 8})
	sematest.Must(t, created.Close()) // The kernel lists a creator's mapping under the draft's name.
	set, err := openSet(path)
	sematest.Must(t, err)
	t.Cleanup(func() { _ = awaitWakeUp(t, inBackground(set.Close)) }) // The test may have closed it.
	return set, path
}

func testWakeEvents(t *testing.T, startWaiter func(context.Context, *testing.T, *semaphore) <-chan error) {
	for name, event := range wakeEvents {
		t.Run(name, func(t *testing.T) {
			set, path := newWakeSet(t)
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			if event.timeout > 0 {
				ctx, cancel = context.WithTimeout(ctx, event.timeout)
				defer cancel()
			}
			done := startWaiter(ctx, t, set.At(7))
			sematest.Must(t, event.cause(wakeScene{t, set, path, cancel}))
			sematest.WantErr(t, "Wait", awaitWakeUp(t, done), event.want)
		})
	}
}

func TestSleeperIsWoken(t *testing.T) { testWakeEvents(t, startSleeper) }
