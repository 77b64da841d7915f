//go:build linux && sema_faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests are about when a process lets go of a file.

func TestFileIsGivenBackByClose(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		debug.SetGCPercent(-1) // A program with a large heap collects as seldom.
		sematest.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256k"))
		path := filepath.Join(dir, "file")
		for round := range 100 {
			m := k.mustOpen(t, path)
			if round == 0 { // A wait leaves more behind it than the quick path does.
				_, err := m.take(sematest.Context(t))
				sematest.Must(t, err)
				wantTimeOut(t, "a second taker", m)
			}
			if footprintIn(t, dir) == (footprint{}) {
				t.Fatal("an open file does not show in /proc")
			}
			sematest.Must(t, m.Close())
			if left := footprintIn(t, dir); left != (footprint{}) && !t.Failed() {
				t.Errorf("in round %d, Close left %+v", round, left)
			}
			sematest.Must(t, k.remove(path))
		}
		sematest.Must(t, os.NewSyscallError("umount", syscall.Unmount(dir, 0)))
	})
}

func TestFileUseStartsNoCollection(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path := filepath.Join(dir, "file")
		sematest.Must(t, k.mustOpen(t, path).Close())
		debug.SetGCPercent(-1)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 3000 {
			m, err := k.open(path)
			sematest.Must(t, err)
			sematest.Must(t, m.Close())
		}
		runtime.ReadMemStats(&after)
		if n := after.NumGC - before.NumGC; n != 0 {
			t.Errorf("%d collections ran with the collector turned off", n)
		}
	})
}

// refuseOften opens the file at path as the wrong kind, many times.
func refuseOften(t *testing.T, wrong mutexKind, path string) {
	t.Helper()
	for range 1000 {
		if _, err := wrong.open(path); !errors.Is(err, sema.ErrMismatch) {
			t.Fatalf("opening it as a %s: got error %v, want ErrMismatch", wrong.name, err)
		}
	}
	_, err := wrong.openOrCreate(path)
	sematest.WantErr(t, "creating a "+wrong.name, err, sema.ErrMismatch)
	sematest.WantErr(t, "removing it as a "+wrong.name, wrong.remove(path), sema.ErrMismatch)
}

func TestFileRefusedKeepsNoDescriptor(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path := filepath.Join(dir, "file")
		k.mustOpen(t, path)
		before := footprintIn(t, dir)
		refuseOften(t, map[string]mutexKind{"set": poolsAsMutexes, "pool": setsAsMutexes}[k.name], path)
		if after := footprintIn(t, dir); after != before {
			t.Errorf("refusals took the process from %+v to %+v", before, after)
		}
	})
}

var reportPoolBusy = sematest.NewRole("report-busy", func(path string, _ int) error {
	pool, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	_, err = pool.TryAcquire()
	fmt.Println(errors.Is(err, sema.ErrBusy))
	return pool.Close()
})

// Where locks belong to the process, closing any descriptor of the file would drop the permit.
func TestFileRefusedKeepsThePermit(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		dir := sweptFolder(t)
		path := filepath.Join(dir, "file")
		giveBack, err := poolsAsMutexes.mustOpen(t, path).take(sematest.Context(t))
		sematest.Must(t, err)
		before, spare := descriptorsOf(dir), 0
		for _, fd := range before {
			if strings.Contains(testenv.Read(t, "/proc/self/fdinfo/"+fd), " POSIX ") {
				spare = 1
			}
		}
		refuseOften(t, setsAsMutexes, path)
		if extra := len(descriptorsOf(dir)) - len(before); extra > spare {
			t.Errorf("%d more descriptors are open, want at most %d", extra, spare)
		}
		other := sematest.StartChild(t, reportPoolBusy, path, 0)
		if other.Line() != "true" {
			t.Error("another process was not kept out")
		}
		other.Finish()
		sematest.Must(t, giveBack())
		if extra := len(descriptorsOf(dir)) - len(before); extra > 0 {
			t.Errorf("%d more descriptors are open after Release", extra)
		}
	})
}

// collectUntil runs the collector until done is true, and reports whether that happened.
func collectUntil(done func() bool) bool {
	return comesTrue(func() bool {
		runtime.GC()
		return done()
	})
}

func TestFileDroppedWithoutCloseIsGivenBack(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path := filepath.Join(dir, "file")
		creator, err := k.openOrCreate(path)
		sematest.Must(t, err)
		sematest.Must(t, takeAndGiveBack(creator))
		opener, err := k.open(path)
		sematest.Must(t, err)
		giveBack, err := opener.take(sematest.Context(t))
		sematest.Must(t, err)
		// The Semaphore or the Permit is all that is left of the second handle.
		for range 5 {
			runtime.GC()
			time.Sleep(sematest.Brief / 4)
		}
		sematest.Must(t, giveBack())
		if !collectUntil(func() bool { return footprintIn(t, dir) == footprint{} }) {
			t.Errorf("dropped handles still have %+v", footprintIn(t, dir))
		}
	})
}

// This role drops a Pool with its Permit. It then drops a second pool that has
// no holder, whose closing shows that finalizers have run.
var dropPoolAndPermit = sematest.NewRole("drop-permit", func(path string, _ int) error {
	pool, err := sema.OpenPool(path)
	if err == nil {
		_, err = pool.Acquire(context.Background())
	}
	for i := 0; i < 2 && err == nil; i++ {
		_, err = sema.OpenPool(path + ".idle")
		if !collectUntil(func() bool { return len(descriptorsOf(path+".idle")) == 0 }) {
			return errors.New("a dropped pool with no holder was never closed")
		}
	}
	if err == nil {
		fmt.Println("collected")
		sematest.AwaitParent()
	}
	return err
})

func TestFileDroppedWithAPermitKeepsIt(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		path := filepath.Join(sweptFolder(t), "file")
		pool := poolsAsMutexes.mustOpen(t, path)
		poolsAsMutexes.mustOpen(t, path+".idle")
		holder := sematest.StartChild(t, dropPoolAndPermit, path, 0)
		holder.Line()
		wantTimeOut(t, "Acquire beside a dropped permit", pool)
		holder.Finish()
		sematest.Must(t, takeAndGiveBack(pool))
	})
}
