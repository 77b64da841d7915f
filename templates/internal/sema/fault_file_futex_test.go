//go:build linux && sema_faults && sema_futex && sema_permits

package sema

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// Roles start on the main thread. This one stays there, so /proc counts its sleeps apart from the runtime's.
var sleepOnMainThread = newSemSetRole("sleep-on-main-thread", func(set *Set, _ string, _ int) error {
	runtime.LockOSThread()
	return set.At(0).Wait(context.Background())
})

// sleepsOf returns how often the children's main threads have gone to sleep.
func sleepsOf(t *testing.T, children []*semChild) (total int) {
	for _, child := range children {
		_, count, _ := strings.Cut(testenv.Read(t, fmt.Sprintf("/proc/%d/status", child.cmd.Process.Pid)), "\nvoluntary_ctxt_switches:")
		var n int
		_, err := fmt.Sscan(count, &n)
		semMust(t, err)
		total += n
	}
	return total
}

// besideSleepers runs body while other processes sleep on s.
func besideSleepers(t *testing.T, body func(t *testing.T, s *Semaphore, path string, sleepers []*semChild)) {
	testenv.Isolate(t, func(t *testing.T) {
		set, path := newSemTestSet(t, Config{})
		sleepers := make([]*semChild, 10)
		for i := range sleepers {
			sleepers[i] = startSemChild(t, sleepOnMainThread, path, 0)
		}
		semEventually(t, "the sleepers", func() bool { return int(wordInFile(t, path, offsetOfWaiters)) == len(sleepers) })
		body(t, set.At(0), path, sleepers)
		for range sleepers {
			semMust(t, set.At(0).Post())
		}
		for _, sleeper := range sleepers {
			sleeper.finish()
		}
	})
}

func TestFileDeadlineWakesNoOneElse(t *testing.T) {
	besideSleepers(t, func(t *testing.T, s *Semaphore, _ string, sleepers []*semChild) {
		const deadlines = 80
		before, began := sleepsOf(t, sleepers), time.Now()
		for range deadlines {
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
			semWantErr(t, "Wait", s.Wait(ctx), context.DeadlineExceeded)
			cancel()
		}
		// A sleeper wakes by itself once a second, and its thread may then sleep a few times.
		allowed := deadlines/4 + int(4*time.Since(began).Seconds())
		if each := (sleepsOf(t, sleepers) - before) / len(sleepers); each > allowed {
			t.Errorf("%d deadlines woke each of the other sleepers %d times", deadlines, each)
		}
	})
}

func TestFileCancellationOvertakesNoOne(t *testing.T) {
	besideSleepers(t, func(t *testing.T, s *Semaphore, path string, _ []*semChild) {
		for i := range 30 {
			ctx, cancel := context.WithCancel(context.Background())
			time.AfterFunc(10*time.Millisecond, cancel)
			semWantErr(t, "Wait", s.Wait(ctx), context.Canceled)
			if n := wordInFile(t, path, offsetOfStarved); n != 0 {
				t.Fatalf("after %d cancellations and no post, %d sleepers claim to be starved", i+1, n)
			}
		}
	})
}
