//go:build linux && sema_faults

package faults

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/sys"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
	"github.com/semaconf/semaconf/templates/internal/sysv"
)

// TestBackend has the faults that only one back end can meet.
func TestBackend(t *testing.T) {
	t.Parallel()
	if sema.Kind != "unnamed" {
		t.Run("Copies", testCopies)
	}
	if sema.Kind != "unnamed" || sema.Via == "futex" { // A fault inside the C library cannot be caught.
		t.Run("TruncatedUnderWaiters", testTruncatedUnderWaiters)
	}
	switch {
	case sema.Kind == "sysv":
		t.Run("ForeignSetAtOurKey", testForeignSetAtOurKey)
		t.Run("NoRoomInAnySet", testNoRoomInAnySet)
		t.Run("FileOutlivesACallFromAnotherNamespace", testFileOutlivesACallFromAnotherNamespace)
	case sema.Via == "futex":
		t.Run("FileDeadlineWakesNoOneElse", testFileDeadlineWakesNoOneElse)
		t.Run("FileCancellationOvertakesNoOne", testFileCancellationOvertakesNoOne)
	}
}

func testForeignSetAtOurKey(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		calls, dialect := sysvsem.Direct{}, sysvsem.Native()
		for _, finish := range []func(path string){
			func(string) {},
			func(path string) {
				set, err := sema.OpenOrCreate(path, sema.Config{Value: 9})
				sematest.Must(t, err)
				sematest.Must(t, set.At(0).Post())
			},
		} {
			set, path := newTestSet(t, sema.Config{})
			removeIPC(t)
			foreign, errno := calls.Get(sysv.Key(inside(set).File, 0), 2, dialect.Create|dialect.Excl|0o600)
			sematest.Must(t, sys.Error("semget", errno))

			_, err := sema.Open(path)
			sematest.WantErr(t, "Open", err, sema.ErrRemoved)
			finish(path)
			sematest.Must(t, sema.Remove(path))
			if n, errno := calls.Control(foreign, 1, dialect.GetVal, nil); n != 0 || errno != 0 {
				t.Errorf("the foreign set reads %d, %v, want 0", n, errno)
			}
			removeIPC(t)
		}
	})
}

// With all limits at zero the kernel says EINVAL, not ENOSPC.
func testNoRoomInAnySet(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.SetSysVLimits(t, "0 0 0 0")
		_, err := sema.Create(filepath.Join(t.TempDir(), "set"), sema.Config{Len: 100})
		sematest.WantErr(t, "Create", err, sema.ErrExhausted)
		testenv.Contains(t, fmt.Sprint(err), "SEMMSL", "kernel.sem")
	})
}

// The kernel gives a thread in another IPC namespace the same error as for a set that has gone.
func testFileOutlivesACallFromAnotherNamespace(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path := filepath.Join(dir, "file")
		m := k.mustOpen(t, path)
		var unshareErr error
		var calls map[string]error
		onDoomedThread(func() {
			if unshareErr = syscall.Unshare(syscall.CLONE_NEWIPC); unshareErr == nil {
				calls = everyCallOn(m)
			}
		})
		sematest.Must(t, unshareErr)
		for call, err := range calls {
			// A pool's permits are not System V semaphores, so they work from anywhere.
			if failed := err != nil; failed != (k.name == "set") {
				t.Errorf("%s from another namespace returned %v", call, err)
			}
		}
		if dead := wordInFile(t, path, offsetOfRemoved); dead != 0 {
			t.Errorf("the dead flag is %d", dead)
		}
		sematest.Must(t, takeAndGiveBack(m))
		again, err := k.open(path)
		sematest.Must(t, err)
		sematest.Must(t, again.Close())
	})
}

// Roles start on the main thread. This one stays there, so /proc counts its sleeps apart from the runtime's.
var sleepOnMainThread = newSetRole("sleep-on-main-thread", func(set *sema.Set, _ string, _ int) error {
	runtime.LockOSThread()
	return set.At(0).Wait(context.Background())
})

// sleepsOf returns how often the children's main threads have gone to sleep.
func sleepsOf(t *testing.T, children []*sematest.Child) (total int) {
	for _, child := range children {
		_, count, _ := strings.Cut(testenv.Read(t, fmt.Sprintf("/proc/%d/status", child.Cmd.Process.Pid)), "\nvoluntary_ctxt_switches:")
		var n int
		_, err := fmt.Sscan(count, &n)
		sematest.Must(t, err)
		total += n
	}
	return total
}

// besideSleepers runs body while other processes sleep on s.
func besideSleepers(t *testing.T, body func(t *testing.T, s *sema.Semaphore, path string, sleepers []*sematest.Child)) {
	testenv.Isolate(t, func(t *testing.T) {
		set, path := newTestSet(t, sema.Config{})
		sleepers := make([]*sematest.Child, 10)
		for i := range sleepers {
			sleepers[i] = sematest.StartChild(t, sleepOnMainThread, path, 0)
		}
		sematest.Eventually(t, "the sleepers", func() bool { return int(wordInFile(t, path, offsetOfWaiters)) == len(sleepers) })
		body(t, set.At(0), path, sleepers)
		for range sleepers {
			sematest.Must(t, set.At(0).Post())
		}
		for _, sleeper := range sleepers {
			sleeper.Finish()
		}
	})
}

func testFileDeadlineWakesNoOneElse(t *testing.T) {
	besideSleepers(t, func(t *testing.T, s *sema.Semaphore, _ string, sleepers []*sematest.Child) {
		const deadlines = 80
		before, began := sleepsOf(t, sleepers), time.Now()
		for range deadlines {
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
			sematest.WantErr(t, "Wait", s.Wait(ctx), context.DeadlineExceeded)
			cancel()
		}
		// A sleeper wakes by itself once a second, and its thread may then sleep a few times.
		allowed := deadlines/4 + int(4*time.Since(began).Seconds())
		if each := (sleepsOf(t, sleepers) - before) / len(sleepers); each > allowed {
			t.Errorf("%d deadlines woke each of the other sleepers %d times", deadlines, each)
		}
	})
}

func testFileCancellationOvertakesNoOne(t *testing.T) {
	besideSleepers(t, func(t *testing.T, s *sema.Semaphore, path string, _ []*sematest.Child) {
		for i := range 30 {
			ctx, cancel := context.WithCancel(context.Background())
			time.AfterFunc(10*time.Millisecond, cancel)
			sematest.WantErr(t, "Wait", s.Wait(ctx), context.Canceled)
			if n := wordInFile(t, path, offsetOfStarved); n != 0 {
				t.Fatalf("after %d cancellations and no post, %d sleepers claim to be starved", i+1, n)
			}
		}
	})
}
