//go:build linux && sema_faults && sema

package sema

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// These tests are about what a set holds in this process, and when it lets go.

func mappingsOf(t *testing.T, path string) int {
	return strings.Count(testenv.Read(t, "/proc/self/maps"), path)
}

func TestCloseGivesBackMappings(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		_, path := newSemTestSet(t, Config{})
		var kept []*Set // A program may keep a closed set, say in a struct.
		for len(kept) < 12000 {
			set, err := Open(path)
			semMust(t, errors.Join(err, set.At(0).Post(), set.Close()))
			kept = append(kept, set)
		}
		if n := mappingsOf(t, path); n > 0 {
			t.Errorf("%d mappings are left of %d closed sets", n, len(kept))
		}
		runtime.KeepAlive(kept)
	})
}

func TestDroppedSetIsCollected(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		ctx := semContext(t)
		first, path := newSemTestSet(t, Config{})
		dropped, err := Open(path)
		semMust(t, err)
		for range 3 {
			done := startSemWaiters(ctx, t, dropped.At(0), 1)
			semMust(t, errors.Join(first.At(0).Post(), <-done))
		}
		for giveUp := time.Now().Add(semAmple / 4); mappingsOf(t, path) > 0; time.Sleep(semBrief) {
			runtime.GC()
			if time.Now().After(giveUp) {
				t.Fatal("the dropped set is still mapped")
			}
		}
	})
}

// A timer that is left running would keep the closed set from being collected.
func TestWatcherEndsWithClose(t *testing.T) {
	set, _ := newSemTestSet(t, Config{})
	time.Sleep(semWatchPeriod + semBrief)
	semMust(t, set.Close())
	time.Sleep(semWatchPeriod + semBrief)
	if set.impl.watcher.Stop() {
		t.Error("the watcher's timer outlived Close")
	}
}

// glibc's sem_close visits every semaphore that glibc has open, so the time to
// close a set is linear only if glibc has none of the set's.
func TestLongSetIsNotLeftWithTheCLibrary(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		set, path := newSemTestSet(t, Config{Len: 500})
		// Through sem_open, a second Open would share the first one's mappings.
		again, err := Open(path)
		semMust(t, err)
		if n := mappingsOf(t, "/dev/shm/sem."); Kind == "named" && n != 2*set.Len() {
			t.Errorf("%d mappings for two uses of %d semaphores", n, set.Len())
		}
		semMust(t, errors.Join(again.Close(), set.Close()))
		if n := mappingsOf(t, "/dev/shm/sem."); n != 0 {
			t.Errorf("%d mappings are left after Close", n)
		}
		if Kind != "named" {
			return
		}
		// A set that has lost only its last semaphore is dead too.
		semMust(t, os.Remove("/dev/shm/sem."+set.At(499).Identity().Name[1:]))
		fresh, err := OpenOrCreate(path, Config{})
		semMust(t, err)
		if fresh.Len() != 1 {
			t.Error("the broken set was not replaced")
		}
	})
}

func TestInsideSynctest(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		defer time.AfterFunc(semAmple/4, func() { panic("Wait has not returned") }).Stop()
		path := filepath.Join(t.TempDir(), "set")
		var set *Set
		synctest.Test(t, func(t *testing.T) {
			var err error
			set, err = Create(path, Config{})
			semMust(t, errors.Join(err, set.At(0).Post(), set.At(0).Wait(t.Context())))
			if err = set.At(0).Wait(context.Background()); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "synctest") {
				t.Errorf("Wait at zero: got error %v, want a refusal that names synctest", err)
			}
		})
		// The bubble has left nothing of its own in the set.
		done := startSemWaiters(semContext(t), t, set.At(0), 1)
		semMust(t, errors.Join(set.At(0).Post(), <-done, Remove(path), set.Close()))
	})
}
