//go:build linux && sema_faults

package faults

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
	"weak"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests are about what a set holds in this process, and when it lets go.

func mappingsOf(t *testing.T, path string) int {
	return strings.Count(testenv.Read(t, "/proc/self/maps"), path)
}

func TestCloseGivesBackMappings(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		_, path := newTestSet(t, sema.Config{})
		var kept []*sema.Set // A program may keep a closed set, say in a struct.
		for len(kept) < 12000 {
			set, err := sema.Open(path)
			sematest.Must(t, errors.Join(err, set.At(0).Post(), set.Close()))
			kept = append(kept, set)
		}
		if n := mappingsOf(t, path) - 1; n != 0 {
			t.Errorf("beside the creator's, %d mappings are left of %d closed sets", n, len(kept))
		}
		runtime.KeepAlive(kept)
	})
}

func TestDroppedSetIsCollected(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		ctx := sematest.Context(t)
		first, path := newTestSet(t, sema.Config{})
		dropped, err := sema.Open(path)
		sematest.Must(t, err)
		for range 3 {
			done := startWaiters(ctx, t, dropped.At(0), 1)
			sematest.Must(t, errors.Join(first.At(0).Post(), <-done))
		}
		for giveUp := time.Now().Add(sematest.Ample / 4); mappingsOf(t, path) > 1; time.Sleep(sematest.Brief) { // One is the creator's.
			runtime.GC()
			if time.Now().After(giveUp) {
				t.Fatal("the dropped set is still mapped")
			}
		}
	})
}

// A timer that is left running would keep the closed set from being collected.
func TestWatcherEndsWithClose(t *testing.T) {
	_, path := newTestSet(t, sema.Config{})
	set, err := sema.Open(path)
	sematest.Must(t, err)
	watched := weak.Make(inside(set))
	time.Sleep(file.WatchPeriod + sematest.Brief)
	sematest.Must(t, set.Close())
	if !collectUntil(func() bool { return watched.Value() == nil }) {
		t.Error("the watcher's timer outlived Close")
	}
}

// glibc's sem_close visits every semaphore that glibc has open, so the time to
// close a set is linear only if glibc has none of the set's.
func TestLongSetIsNotLeftWithTheCLibrary(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		set, path := newTestSet(t, sema.Config{Len: 500})
		// Through sem_open, a second Open would share the first one's mappings.
		again, err := sema.Open(path)
		sematest.Must(t, err)
		if n := mappingsOf(t, "/dev/shm/sem."); sema.Kind == "named" && n != 2*set.Len() {
			t.Errorf("%d mappings for two uses of %d semaphores", n, set.Len())
		}
		sematest.Must(t, errors.Join(again.Close(), set.Close()))
		if n := mappingsOf(t, "/dev/shm/sem."); n != 0 {
			t.Errorf("%d mappings are left after Close", n)
		}
		if sema.Kind != "named" {
			return
		}
		// A set that has lost only its last semaphore is dead too.
		sematest.Must(t, os.Remove("/dev/shm/sem."+set.At(499).Identity().Name[1:]))
		fresh, err := sema.OpenOrCreate(path, sema.Config{})
		sematest.Must(t, err)
		if fresh.Len() != 1 {
			t.Error("the broken set was not replaced")
		}
	})
}

func TestInsideSynctest(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		defer time.AfterFunc(sematest.Ample/4, func() { panic("Wait has not returned") }).Stop()
		path := filepath.Join(t.TempDir(), "set")
		var set *sema.Set
		synctest.Test(t, func(t *testing.T) {
			var err error
			set, err = sema.Create(path, sema.Config{})
			sematest.Must(t, errors.Join(err, set.At(0).Post(), set.At(0).Wait(t.Context())))
			if err = set.At(0).Wait(context.Background()); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "synctest") {
				t.Errorf("Wait at zero: got error %v, want a refusal that names synctest", err)
			}
		})
		// The bubble has left nothing of its own in the set.
		done := startWaiters(sematest.Context(t), t, set.At(0), 1)
		sematest.Must(t, errors.Join(set.At(0).Post(), <-done, sema.Remove(path), set.Close()))
	})
}
