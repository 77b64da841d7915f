//go:build linux && sema_futex && sema_faults

package sema

import (
	"context"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"
)

// In a plain build the waiters' own timers would hide a lost wake-up from these
// tests. So templates/wake_linux_test.go also runs them with those timers set to an hour.

const wakePatience = semAmple

// awaitWakeUp panics if done stays empty, because after a mere failure the
// test's clean-up would wait for the same sleeper.
func awaitWakeUp(t *testing.T, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-time.After(wakePatience):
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
	semMust(t, sleepError("futex", errno))
	return errno == 0 && n > 0
}

// startSleeper returns once a Wait on s is asleep in the kernel.
func startSleeper(ctx context.Context, t *testing.T, s *Semaphore) <-chan error {
	done := inBackground(func() error { return s.Wait(ctx) })
	semEventually(t, "a sleeper", func() bool { return len(done) > 0 || hasSleeper(t, &s.impl.slot.signal) })
	return done
}

var postToIndex = newSemSetRole("post-to-index", func(set *Set, _ string, n int) error { return set.At(n).Post() })

var removeAtPath = newSemRole("remove-at-path", func(path string, _ int) error { return Remove(path) })

// A wakeScene is a set whose semaphore 7 has a waiter.
type wakeScene struct {
	*testing.T
	set    *Set
	path   string
	cancel func()
}

func (s wakeScene) inChild(role string) error {
	startSemChild(s.T, role, s.path, 7).finish()
	return nil
}

func (s wakeScene) replaceFile() error {
	if err := os.Rename(s.path, s.path+".old"); err != nil {
		return err
	}
	set, err := Create(s.path, Config{})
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
	"deadline":     {cause: func(wakeScene) error { return nil }, want: context.DeadlineExceeded, timeout: 5 * semBrief},
	"Close":        {cause: func(s wakeScene) error { return awaitWakeUp(s.T, inBackground(s.set.Close)) }, want: fs.ErrClosed},
	"Remove":       {cause: func(s wakeScene) error { return Remove(s.path) }, want: ErrRemoved},
	"child-Remove": {cause: func(s wakeScene) error { return s.inChild(removeAtPath) }, want: ErrRemoved},
	"deletion":     {cause: func(s wakeScene) error { return os.Remove(s.path) }, want: ErrRemoved},
	"replacement":  {cause: wakeScene.replaceFile, want: ErrRemoved},
}

// newWakeSet makes a set that is closed before it is removed. In the other order,
// Close would leave a listener that has lost its crowd to end at its next rescan.
func newWakeSet(t *testing.T) (*Set, string) {
	created, path := newSemTestSet(t, Config{Len: 8})
	semMust(t, created.Close()) // The kernel lists a creator's mapping under the draft's name.
	set, err := Open(path)
	semMust(t, err)
	t.Cleanup(func() { _ = awaitWakeUp(t, inBackground(set.Close)) }) // The test may have closed it.
	return set, path
}

func testWakeEvents(t *testing.T, startWaiter func(context.Context, *testing.T, *Semaphore) <-chan error) {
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
			semMust(t, event.cause(wakeScene{t, set, path, cancel}))
			semWantErr(t, "Wait", awaitWakeUp(t, done), event.want)
		})
	}
}

func TestSleeperIsWoken(t *testing.T) { testWakeEvents(t, startSleeper) }
