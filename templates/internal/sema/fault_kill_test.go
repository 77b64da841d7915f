//go:build linux && sema_faults && sema

package sema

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
)

// The fault tests need Linux's own kernel, and are not part of the output.

// churned spans three kernel sets under the limits below.
var churned = Config{Len: 12, Value: 3}

var churn = newSemRole("churn", func(path string, _ int) error {
	fmt.Println("ready")
	for {
		set, err := OpenOrCreate(path, churned)
		if err != nil {
			return err
		}
		if err := errors.Join(set.Close(), Remove(path)); err != nil {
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
			child := startSemChild(t, churn, path, 0)
			child.line()
			spinFor(time.Duration(random.IntN(1500)) * time.Microsecond)
			if child.kill(); child.stderr.Len() > 0 {
				t.Fatalf("the child failed: %s", &child.stderr)
			}
			found, _ := filepath.Glob(filepath.Join(dir, ".*.new"))
			drafts += len(found)
			wantWholeOrAbsent(t, path)
		}
		if err := Remove(path); !errors.Is(err, fs.ErrNotExist) {
			semMust(t, err)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 || drafts == 0 {
			t.Errorf("files left behind: %v; kills inside Create: %d", left, drafts)
		}
		removeGlibcTemps(t)
	})
}

func wantWholeOrAbsent(t *testing.T, path string) {
	t.Helper()
	set, err := Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	semMust(t, err)
	for i := range churned.Len {
		if n, err := set.At(i).Value(); n != churned.Value || err != nil {
			t.Fatalf("a half-made set is visible: At(%d).Value() = %d, %v", i, n, err)
		}
	}
	semMust(t, set.Close())
}

var waitOnce = newSemSetRole("wait-once", func(set *Set, _ string, _ int) error {
	err := set.At(0).Wait(context.Background())
	fmt.Println(err)
	return err
})

// wantTaken fails if the count stays positive for longer than is promised.
func wantTaken(t *testing.T, s *Semaphore) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(time.Millisecond) {
		n, err := s.Value()
		if semMust(t, err); n == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("a waiter slept on a count of %d for 2 seconds", n)
		}
	}
}

// The first in the queue is killed as the wake-up reaches it.
func TestWaiterKilledAsItIsWoken(t *testing.T) {
	set, path := newSemTestSet(t, Config{})
	for range 5 {
		first := startSemChild(t, waitOnce, path, 0)
		first.line()
		time.Sleep(semBrief / 2)
		second := startSemChild(t, waitOnce, path, 0)
		second.line()
		time.Sleep(semBrief / 4)
		semMust(t, errors.Join(set.At(0).Post(), first.cmd.Process.Kill()))
		wantTaken(t, set.At(0))
		first.kill()
		second.kill()
	}
}

func TestFiftyProcessesRaceToCreate(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.SetSysVLimits(t, "60 60 100 1")
		raceSemCreators(t, 50)
	})
}

func TestTwentyThousandWaiters(t *testing.T) {
	for _, sems := range []int{1, 20000} {
		t.Run(fmt.Sprint(sems, " semaphores"), func(t *testing.T) { testSemCrowd(t, 20000, sems) })
	}
}

// removeGlibcTemps removes what a kill inside sem_open leaves: a temporary file
// whose name only glibc knew.
func removeGlibcTemps(t *testing.T) {
	temps, _ := filepath.Glob("/dev/shm/sem.??????")
	for _, temp := range temps {
		semMust(t, os.Remove(temp))
	}
}
