//go:build linux && sema_faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests are about a pool's limit when its file is deleted, moved, replaced or truncated.

// Each harm is done to a pool that has a copy and another pool beside it.
var harms = map[string]func(path string) error{
	"deleted":      os.Remove,
	"moved":        func(path string) error { return os.Rename(path, path+".moved") },
	"copy-moved":   func(path string) error { return os.Rename(path+".copy", path) },
	"other-moved":  func(path string) error { return os.Rename(path+".other", path) },
	"emptied":      func(path string) error { return os.Truncate(path, 0) },
	"header-cut":   func(path string) error { return os.Truncate(path, 100) },
	"one-page-cut": func(path string) error { return os.Truncate(path, 4096) },
}

// This role takes a permit and becomes a program that knows nothing of pools.
var execHolder = sematest.NewRole("exec-holder", func(path string, _ int) error {
	pool, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	if _, err := pool.TryAcquire(); err != nil {
		return err
	}
	return pool.Exec("/bin/sh", []string{"sh", "-c", "echo held; read line; true"}, nil)
})

// Each holder takes the pool's permit, and returns a way to end its hold.
var holders = map[string]func(t *testing.T, pool *sema.Pool, path string) (end func()){
	"here": func(t *testing.T, pool *sema.Pool, _ string) func() {
		permit := take(t, pool)
		return func() { _ = permit.Release() } // Most harms make it report ErrRemoved.
	},
	"killed": func(t *testing.T, _ *sema.Pool, path string) func() {
		child := sematest.StartChild(t, holderRole, path, 0)
		child.Line()
		return child.Kill
	},
	"exec": func(t *testing.T, _ *sema.Pool, path string) func() {
		child := sematest.StartChild(t, execHolder, path, 0)
		child.Line()
		return child.Finish
	},
}

// awaitNewPool opens or creates the pool at path, once no earlier one is in the way.
func awaitNewPool(t *testing.T, path string, size int) (pool *sema.Pool) {
	t.Helper()
	var err error
	sematest.Eventually(t, "a new pool", func() bool {
		pool, err = sema.OpenOrCreatePool(path, sema.PoolConfig{Size: size})
		return !errors.Is(err, sema.ErrBusy)
	})
	sematest.Must(t, err)
	t.Cleanup(func() { _ = pool.Close() }) // The test may have closed it.
	return pool
}

func TestPoolLimitOutlastsItsFile(t *testing.T) {
	var scenes sync.WaitGroup // The scenes mostly sleep, so more run at once than t.Parallel would allow.
	defer scenes.Wait()
	for harmName, harm := range harms {
		for holderName, hold := range holders {
			scenes.Add(1)
			go func() {
				defer scenes.Done()
				t.Run(harmName+"/"+holderName, func(t *testing.T) {
					old, path := newTestPool(t, 1)
					testenv.Write(t, path+".copy", testenv.Read(t, path))
					sematest.Must(t, awaitNewPool(t, path+".other", 1).Close())
					sematest.StartChild(t, idleRoles["pool"], path, 0).Line()
					endHold := hold(t, old, path)
					sematest.Must(t, harm(path))

					// The second try comes after every watcher has seen the harm.
					for range 2 {
						_, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
						wantPoolError(t, "OpenOrCreatePool beside a holder", err, sema.ErrBusy)
						testenv.Contains(t, err.Error(), "deleted, moved or truncated")
					}
					if _, err := sema.OpenPool(path); err == nil {
						t.Fatal("OpenPool succeeded beside a holder")
					}
					endHold()
					take(t, awaitNewPool(t, path, 1))
					if _, err := old.TryAcquire(); !errors.Is(err, sema.ErrBusy) && !errors.Is(err, sema.ErrRemoved) {
						t.Errorf("TryAcquire on the old pool beside the new one's holder: got error %v", err)
					}
				})
			}()
		}
	}
}

func TestPoolMovedAwayGuardsItsPathAgain(t *testing.T) {
	t.Parallel()
	pool, path := newTestPool(t, 1)
	sematest.Must(t, os.Rename(path, path+".moved"))
	time.Sleep(noticeTime) // An idle pool has then made way for a new one.
	permit := take(t, pool)
	_, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
	sematest.WantErr(t, "OpenOrCreatePool beside a holder", err, sema.ErrBusy)
	sematest.Must(t, permit.Release())
	take(t, awaitNewPool(t, path, 1))
}

// This role waits for a permit, and expects to hear instead that the pool is gone.
var awaitPoolsEnd = sematest.NewRole("await-pools-end", func(path string, _ int) error {
	pool, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	if _, err := pool.Acquire(context.Background()); !errors.Is(err, sema.ErrRemoved) {
		return errors.Join(errors.New("Acquire did not give ErrRemoved"), err)
	}
	fmt.Println("removed")
	sematest.AwaitParent()
	return pool.Close()
})

// The shell's `exec 9>FILE`, as flock(1) teaches it, truncates the file.
func TestPoolTruncatedUnderWaiters(t *testing.T) {
	t.Parallel()
	pool, path := newTestPool(t, 1)
	holder := sematest.StartChild(t, holderRole, path, 0)
	holder.Line()
	waiters := []*sematest.Child{sematest.StartChild(t, awaitPoolsEnd, path, 0), sematest.StartChild(t, awaitPoolsEnd, path, 0)}
	wantStatus(t, pool, sema.PoolStatus{Size: 1, Held: 1, Waiting: 2})
	sematest.Must(t, errors.Join(pool.Close(), os.Truncate(path, 0)))
	for _, w := range waiters {
		w.Line()
	}
	sematest.WantErr(t, "RemovePool beside a holder", sema.RemovePool(path), sema.ErrBusy)
	holder.Kill()
	take(t, awaitNewPool(t, path, 1)) // The waiters still have the old one open.
	for _, w := range waiters {
		w.Finish()
	}
}

// useUntilTruncated makes every kind of call on the pool at path, until one finds that it is gone.
func useUntilTruncated(path string, turns *atomic.Int32) error {
	for {
		pool, err := sema.OpenPool(path)
		if err != nil {
			return err
		}
		for i := 0; i < 8 && err == nil; i++ {
			ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
			var permit *sema.Permit
			if permit, err = pool.AcquireN(ctx, 1+i%2); err == nil {
				_, err = pool.Status()
				err = errors.Join(err, pool.Resize(2+i%3))
				if i < 7 { // Close gives back the last.
					err = errors.Join(err, permit.Release())
				}
			} else if errors.Is(err, context.DeadlineExceeded) {
				err = nil
			}
			cancel()
			turns.Add(1)
		}
		if closeErr := pool.Close(); closeErr != nil {
			return closeErr
		} else if err != nil {
			return err
		}
	}
}

// For each of n pools, this role prints a line once it is busy with it, and goes on until it is truncated.
var useManyUntilTruncated = sematest.NewRole("use-until-truncated", func(path string, n int) error {
	for round := range n {
		var turns atomic.Int32
		ended := make(chan error, 4)
		for range cap(ended) {
			go func() { ended <- useUntilTruncated(fmt.Sprint(path, round), &turns) }()
		}
		for turns.Load() < 20 && len(ended) == 0 {
			time.Sleep(time.Millisecond)
		}
		fmt.Println("busy")
		for range cap(ended) {
			if err := <-ended; !errors.Is(err, sema.ErrRemoved) && !errors.Is(err, sema.ErrMismatch) {
				return err
			}
		}
	}
	fmt.Println("idle")
	sematest.AwaitParent()
	return nil
})

func TestPoolTruncatedUnderLoad(t *testing.T) {
	const rounds = 100
	path := sematest.TempDir(t) + "/pool"
	for round := range rounds {
		sematest.Must(t, awaitNewPool(t, fmt.Sprint(path, round), 2).Close())
	}
	users := []*sematest.Child{sematest.StartChild(t, useManyUntilTruncated, path, rounds), sematest.StartChild(t, useManyUntilTruncated, path, rounds)}
	awaitUsers := func() {
		for _, user := range users {
			user.Line()
		}
	}
	for round := range rounds {
		awaitUsers()
		sematest.Must(t, os.Truncate(fmt.Sprint(path, round), []int64{0, 0, 0, 100, 4096}[round%5]))
	}
	awaitUsers()
	// A call that was cut short must have left no lock behind, though its process lives on.
	for round := range rounds {
		sematest.Must(t, sema.RemovePool(fmt.Sprint(path, round)))
	}
	for _, user := range users {
		user.Finish()
	}
}

// cp(1) truncates a file and fills it again.
func TestPoolRestoredInPlaceCanBeOpened(t *testing.T) {
	old, path := newTestPool(t, 1)
	whole := testenv.Read(t, path)
	sematest.Must(t, os.Truncate(path, 0))
	_, err := old.TryAcquire()
	sematest.WantErr(t, "TryAcquire after truncation", err, sema.ErrRemoved)
	testenv.Write(t, path, whole)
	take(t, awaitNewPool(t, path, 1))
}

func TestPoolDamagedIsNotTakenForTruncated(t *testing.T) {
	pool, path := newTestPool(t, 1)
	sematest.Must(t, pool.Close())
	data := []byte(testenv.Read(t, path))
	data[100] ^= 1
	sematest.Must(t, os.WriteFile(path, data, 0o600))
	_, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
	sematest.WantErr(t, "OpenOrCreatePool", err, sema.ErrMismatch)
	sematest.WantErr(t, "RemovePool", sema.RemovePool(path), sema.ErrMismatch)
}

// This role takes a permit, and passes the pool's descriptors to a program that lasts until its input ends.
var passDescriptors = sematest.NewRole("pass-descriptors", func(path string, _ int) error {
	pool, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	if _, err := pool.TryAcquire(); err != nil {
		return err
	}
	files := slices.Concat([]uintptr{0, 1, 2}, pool.Descriptors())
	if _, err := syscall.ForkExec("/bin/sh", []string{"sh", "-c", "echo held; read line"}, &syscall.ProcAttr{Files: files}); err != nil {
		return err
	}
	time.Sleep(sematest.Ample) // It is killed before this ends.
	return pool.Close()
})

func TestPoolDescriptorsCarryPermits(t *testing.T) {
	t.Parallel()
	pool, path := newTestPool(t, 1)
	holder := sematest.StartChild(t, passDescriptors, path, 0)
	holder.Line()
	sematest.Must(t, holder.Cmd.Process.Kill())
	_, err := holder.Cmd.Process.Wait() // Unlike the command's Wait, this leaves the program's input open.
	sematest.Must(t, err)
	if file.SetOpenFileLock == 0 {
		take(t, pool)
	} else {
		wantBusy(t, "while a program has the descriptors", pool)
		sematest.Must(t, errors.Join(pool.Close(), os.Remove(path)))
		_, err = sema.OpenOrCreatePool(path, sema.PoolConfig{})
		sematest.WantErr(t, "OpenOrCreatePool while a program has the descriptors", err, sema.ErrBusy)
	}
	sematest.Must(t, holder.Stdin.Close())
	_ = pool.Close() // One branch has closed it.
	if left := pool.Descriptors(); len(left) > 0 {
		t.Errorf("a closed pool has the descriptors %v", left)
	}
	take(t, awaitNewPool(t, path, 1))
}
