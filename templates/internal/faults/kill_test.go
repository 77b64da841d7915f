//go:build linux && sema_faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// churned spans three kernel sets under the limits below.
var churned = sema.Config{Len: 12, Value: 3}

var churn = sematest.NewRole("churn", func(path string, _ int) error {
	fmt.Println("ready")
	for {
		set, err := sema.OpenOrCreate(path, churned)
		if err != nil {
			return err
		}
		if err := errors.Join(set.Close(), sema.Remove(path)); err != nil {
			return err
		}
	}
})

func TestKilledCreatorsLeaveNothingHalfMadeAndNeverRunOut(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.SetSysVLimits(t, "5 60 100 10")
		dir := t.TempDir()
		testenv.Mount(t, dir, 0, "") // On a disk, nearly every kill would land in the one slow step, the sync.
		path, random, drafts := filepath.Join(dir, "set"), rand.New(rand.NewPCG(1, 2)), 0
		for range 1000 {
			child := sematest.StartChild(t, churn, path, 0)
			child.Line()
			spinFor(time.Duration(random.IntN(1500)) * time.Microsecond)
			if child.Kill(); child.Stderr.Len() > 0 {
				t.Fatalf("the child failed: %s", &child.Stderr)
			}
			found, _ := filepath.Glob(filepath.Join(dir, ".*.new"))
			drafts += len(found)
			wantWholeOrAbsent(t, path)
		}
		if err := sema.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			sematest.Must(t, err)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 || drafts == 0 {
			t.Errorf("files left behind: %v; kills inside Create: %d", left, drafts)
		}
		removeGlibcTemps(t)
	})
}

func wantWholeOrAbsent(t *testing.T, path string) {
	t.Helper()
	set, err := sema.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	sematest.Must(t, err)
	for i := range churned.Len {
		if n, err := set.At(i).Value(); n != churned.Value || err != nil {
			t.Fatalf("a half-made set is visible: At(%d).Value() = %d, %v", i, n, err)
		}
	}
	sematest.Must(t, set.Close())
}

var waitOnce = newSetRole("wait-once", func(set *sema.Set, _ string, _ int) error {
	err := set.At(0).Wait(context.Background())
	fmt.Println(err)
	return err
})

// wantTaken fails if the count stays positive for longer than is promised.
func wantTaken(t *testing.T, s *sema.Semaphore) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(time.Millisecond) {
		n, err := s.Value()
		if sematest.Must(t, err); n == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("a waiter slept on a count of %d for 2 seconds", n)
		}
	}
}

// The first in the queue is killed as the wake-up reaches it.
func TestWaiterKilledAsItIsWoken(t *testing.T) {
	set, path := newTestSet(t, sema.Config{})
	for range 5 {
		first := sematest.StartChild(t, waitOnce, path, 0)
		first.Line()
		time.Sleep(sematest.Brief / 2)
		second := sematest.StartChild(t, waitOnce, path, 0)
		second.Line()
		time.Sleep(sematest.Brief / 4)
		sematest.Must(t, errors.Join(set.At(0).Post(), first.Cmd.Process.Kill()))
		wantTaken(t, set.At(0))
		first.Kill()
		second.Kill()
	}
}

// removeGlibcTemps removes what a kill inside sem_open leaves: a temporary file
// whose name only glibc knew.
func removeGlibcTemps(t *testing.T) {
	temps, _ := filepath.Glob("/dev/shm/sem.??????")
	for _, temp := range temps {
		sematest.Must(t, os.Remove(temp))
	}
}
