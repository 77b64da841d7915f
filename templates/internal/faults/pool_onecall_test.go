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
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests are about the calls that open a pool for themselves, and wait for whatever is in the way.

func flockFile(t *testing.T, path string) (unlock func()) {
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	sematest.Must(t, err)
	sematest.Must(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
	return func() { sematest.Must(t, f.Close()) }
}

// Each obstacle keeps the pool at path from being opened, until the function that it returns is called.
var obstacles = map[string]struct {
	says  string
	place func(t *testing.T, path string) (remove func())
}{
	"flock-on-a-lock-file": {"a program has locked the file", flockFile},
	"flock-on-a-pool": {"has locked", func(t *testing.T, path string) func() {
		sematest.Must(t, awaitNewPool(t, path, 1).Close())
		return flockFile(t, path)
	}},
	"holder-of-a-deleted-pool": {"an earlier pool", func(t *testing.T, path string) func() {
		sematest.Must(t, awaitNewPool(t, path, 1).Close())
		holder := sematest.StartChild(t, holderRole, path, 0)
		holder.Line()
		sematest.Must(t, os.Remove(path))
		return holder.Kill
	}},
	"stopped-remover": {"which may be stopped", func(t *testing.T, path string) func() {
		sematest.Must(t, awaitNewPool(t, path, 1).Close())
		f, err := file.Read("pool", path, os.O_RDWR)
		sematest.Must(t, err)
		_, lockErr := f.Lock()
		_, err = f.FD.WriteAt([]byte{1}, file.HeaderSize-4) // The pool is flagged as removed, but its file is still there.
		sematest.Must(t, errors.Join(lockErr, err))
		return func() {
			file.Sys.Unlock(f, file.LockByte, 1)
			f.Release()
		}
	}},
}

func countDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	sematest.Must(t, err)
	return len(entries)
}

func TestPoolAcquireWaitsOutObstacles(t *testing.T) {
	for name, obstacle := range obstacles {
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				path := sematest.TempDir(t) + "/pool"
				remove := obstacle.place(t, path)
				if name != "stopped-remover" {
					_, err := sema.TryAcquire(path, sema.PoolConfig{})
					wantPoolError(t, "TryAcquire", err, sema.ErrBusy)
				}
				giveUp := func() {
					ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
					defer cancel()
					_, err := sema.OpenOrCreatePoolContext(ctx, path, sema.PoolConfig{})
					// The wait would otherwise have ended with its own time-out, after ten seconds.
					if deadline, _ := ctx.Deadline(); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, sema.ErrBusy) || time.Since(deadline) > 5*time.Second {
						t.Fatalf("got error %v, %v after the context's deadline", err, time.Since(deadline))
					}
					testenv.Contains(t, err.Error(), obstacle.says)
				}
				giveUp()
				descriptors, goroutines := countDescriptors(t), runtime.NumGoroutine()
				for range 5 {
					giveUp()
				}
				sematest.Eventually(t, "the descriptors and goroutines to go", func() bool {
					return countDescriptors(t) <= descriptors && runtime.NumGoroutine() <= goroutines
				})

				done := make(chan error, 1)
				go func() {
					permit, err := sema.Acquire(sematest.Context(t), path, sema.PoolConfig{})
					done <- errors.Join(err, permit.Release())
				}()
				select {
				case err := <-done:
					t.Fatalf("Acquire returned %v beside the obstacle", err)
				case <-time.After(3 * file.WatchPeriod):
				}
				remove()
				sematest.Must(t, <-done)
			})
		})
	}
}

func TestPoolRacingTriesShareALockFile(t *testing.T) {
	const size = 4
	for range 100 {
		path := testenv.Write(t, filepath.Join(sematest.TempDir(t), "lock"), "")
		var tries sync.WaitGroup
		for range size {
			tries.Go(func() {
				permit, err := sema.TryAcquire(path, sema.PoolConfig{Size: size})
				if err = errors.Join(err, permit.Release()); err != nil {
					t.Error(err)
				}
			})
		}
		tries.Wait()
	}
}

// This role takes turns for ever, and prints a line for each. While it has a permit it holds
// a flock on a file of that index, which the kernel frees no later than the permit if it is killed.
var acquireForEver = sematest.NewRole("acquire-for-ever", func(path string, size int) error {
	for {
		permit, err := sema.Acquire(context.Background(), path, sema.PoolConfig{Size: size})
		if err != nil {
			return err
		}
		witness, err := os.Open(fmt.Sprint(path, ".index", permit.Index()))
		if err != nil {
			return err
		}
		// A killed process's descriptors are closed one by one, so its witness gets a moment.
		for syscall.Flock(int(witness.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
			if other, _ := os.ReadFile(witness.Name()); isRunning(string(other)) {
				return fmt.Errorf("process %s holds index %d too", other, permit.Index())
			}
			time.Sleep(time.Millisecond)
		}
		err = os.WriteFile(witness.Name(), fmt.Append(nil, os.Getpid()), 0o600)
		time.Sleep(time.Millisecond)
		if err := errors.Join(err, witness.Close(), permit.Release()); err != nil {
			return err
		}
		fmt.Println("turn")
	}
})

// isRunning reports whether a process has not begun to end. One that has, has lost its memory.
func isRunning(pid string) bool {
	command, _ := os.ReadFile("/proc/" + pid + "/cmdline")
	return pid != "" && len(command) > 0
}

func TestPoolAcquireUnderKillsRemovalsAndDeletions(t *testing.T) {
	const size, users, rounds = 2, 6, 200
	path := sematest.TempDir(t) + "/pool"
	for index := range size {
		testenv.Write(t, fmt.Sprint(path, ".index", index), "")
	}
	children := make([]*sematest.Child, users)
	for i := range children {
		children[i] = sematest.StartChild(t, acquireForEver, path, size)
	}
	end := func(c *sematest.Child) {
		if c.Kill(); c.Stderr.Len() > 0 {
			t.Errorf("a user failed: %s", &c.Stderr)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range rounds {
		time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
		switch i := random.IntN(users); random.IntN(8) {
		case 0:
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				t.Fatal(err)
			}
		case 1, 2, 3:
			_ = sema.RemovePool(path) // It is often busy, or missing.
		default:
			end(children[i])
			children[i] = sematest.StartChild(t, acquireForEver, path, size)
			children[i].Line()
		}
	}
	for _, c := range children {
		end(c)
	}
}
