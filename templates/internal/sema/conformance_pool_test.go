//go:build sema && sema_permits

package sema

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"testing"
	"time"
)

// The tests in this part of the suite are about pools.

// newSemTestPool makes a pool that is removed when the test ends.
func newSemTestPool(t *testing.T, size int) (*Pool, string) {
	t.Helper()
	path := filepath.Join(semTempDir(t), "pool")
	pool, err := OpenOrCreatePool(path, PoolConfig{Size: size})
	semMust(t, err)
	t.Cleanup(func() {
		_ = pool.Close() // The test may have closed and removed the pool itself.
		semEventually(t, "the pool's removal", func() bool { return !errors.Is(RemovePool(path), ErrBusy) })
	})
	return pool, path
}

func semTake(t *testing.T, pool *Pool) *Permit {
	t.Helper()
	permit, err := pool.TryAcquire()
	semMust(t, err)
	return permit
}

func semWantBusy(t *testing.T, what string, pool *Pool) {
	t.Helper()
	_, err := pool.TryAcquire()
	semWantErr(t, "TryAcquire "+what, err, ErrBusy)
}

func semWantStatus(t *testing.T, pool *Pool, want PoolStatus) {
	t.Helper()
	semEventually(t, fmt.Sprintf("the status %+v", want), func() bool {
		got, err := pool.Status()
		semMust(t, err)
		return got == want
	})
}

// startSemAcquire asks for a permit in a goroutine, and returns once that has joined the queue.
func startSemAcquire(ctx context.Context, t *testing.T, pool *Pool, then func(*Permit) error) <-chan error {
	t.Helper()
	return startSemAcquireN(ctx, t, pool, 1, then)
}

func startSemAcquireN(ctx context.Context, t *testing.T, pool *Pool, n int, then func(*Permit) error) <-chan error {
	t.Helper()
	done, before := make(chan error, 1), pool.impl.mem.tickets.Load()
	go func() {
		permit, err := pool.AcquireN(ctx, n)
		if err == nil {
			err = then(permit)
		}
		done <- err
	}()
	semEventually(t, "a ticket", func() bool { return pool.impl.mem.tickets.Load() != before })
	_, _ = pool.Status() // This returns only once the goroutine has finished joining.
	return done
}

// The holder acquires a permit and prints its index. It releases it on a line of input.
var semHolder = newSemRole("holder", func(path string, _ int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	permit, err := pool.Acquire(context.Background())
	if err != nil {
		return err
	}
	fmt.Println(permit.Index())
	bufio.NewScanner(os.Stdin).Scan()
	return permit.Release()
})

func TestSemaPoolLifetime(t *testing.T) {
	pool, path := newSemTestPool(t, 2)
	other, err := OpenOrCreatePool(path, PoolConfig{Size: 9})
	semMust(t, err)
	a, b := semTake(t, pool), semTake(t, other)
	if a.Index()+b.Index() != 1 {
		t.Errorf("the indexes are %d and %d", a.Index(), b.Index())
	}
	runtime.GC()
	semWantBusy(t, "of a full pool", pool)
	semWantErr(t, "RemovePool with holders", RemovePool(path), ErrBusy)

	closing := startSemAcquire(semContext(t), t, other, (*Permit).Release)
	semMust(t, other.Close())
	semWantErr(t, "Acquire during Close", <-closing, fs.ErrClosed)
	semWantErr(t, "Release after Close", b.Release(), fs.ErrClosed)
	semWantErr(t, "Resize after Close", other.Resize(1), fs.ErrClosed)
	semWantErr(t, "second Close", other.Close(), fs.ErrClosed)
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 1})
	semMust(t, a.Release())
	c := semTake(t, pool)
	semWantErr(t, "second Release", a.Release(), fs.ErrClosed)
	semMust(t, errors.Join(c.Release(), pool.Resize(0)))

	waiting := startSemAcquire(semContext(t), t, pool, (*Permit).Release)
	semMust(t, RemovePool(path))
	semWantErr(t, "Acquire during RemovePool", <-waiting, ErrRemoved)
	semWantErr(t, "Resize after RemovePool", pool.Resize(1), ErrRemoved)
	_, err = OpenPool(path)
	semWantErr(t, "OpenPool after RemovePool", err, fs.ErrNotExist)
}

func TestSemaPoolRefusals(t *testing.T) {
	pool, poolPath := newSemTestPool(t, 1)
	_, setPath := newSemTestSet(t, Config{})
	semTake(t, pool)
	_, err := OpenOrCreatePool(setPath, PoolConfig{})
	semWantErr(t, "opening a set as a pool", err, ErrMismatch)
	semWantErr(t, "removing a set as a pool", RemovePool(setPath), ErrMismatch)
	_, err = OpenOrCreate(poolPath, Config{})
	semWantErr(t, "opening a pool as a set", err, ErrMismatch)
	semWantErr(t, "removing a pool as a set", Remove(poolPath), ErrMismatch)
	for _, c := range []PoolConfig{{Size: -1}, {Size: MaxLen + 1}, {Mode: 0o400}} {
		_, err = OpenOrCreatePool(poolPath, c)
		semWantErr(t, fmt.Sprintf("%+v", c), err, fs.ErrInvalid)
	}
	semWantErr(t, "Resize below zero", pool.Resize(-1), fs.ErrInvalid)

	// All of that opened and closed the pool's file, which must not drop the permit.
	startSemChild(t, semHolder, poolPath, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 1})
}

func TestSemaPoolDeathGivesBack(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	holder := startSemChild(t, semHolder, path, 0)
	holder.line()
	semWantErr(t, "RemovePool while another process holds a permit", RemovePool(path), ErrBusy)
	first := startSemChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 1})
	second := startSemAcquire(semContext(t), t, pool, (*Permit).Release)
	first.kill()
	holder.kill()
	semMust(t, <-second)
	semWantStatus(t, pool, PoolStatus{Size: 1})
}

// Goroutines and processes take their places in one queue.
func TestSemaPoolServesInOrder(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	permit, ctx := semTake(t, pool), semContext(t)
	cancelled, cancel := context.WithCancel(ctx)
	defer cancel()
	var next []func()
	for i := 0; i < 3; i++ {
		child := startSemChild(t, semHolder, path, 0)
		semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: i + 1 + semMin(i, 1)})
		gaveUp := startSemAcquire(cancelled, t, pool, (*Permit).Release)
		defer func() { semWantErr(t, "a cancelled Acquire", <-gaveUp, context.Canceled) }()
		got := make(chan *Permit)
		done := startSemAcquire(ctx, t, pool, func(p *Permit) error { got <- p; return nil })
		// Each keeps the permit until its turn here, so one that is served early stalls the test.
		next = append(next, func() { child.line(); child.finish() }, func() {
			select {
			case p := <-got:
				semMust(t, p.Release())
			case err := <-done:
				t.Fatal(err)
			}
		})
	}
	cancel()
	semMust(t, permit.Release())
	for _, serve := range next {
		semWantBusy(t, "while others wait", pool)
		serve()
	}
	semWantStatus(t, pool, PoolStatus{Size: 1})
}

func TestSemaPoolResize(t *testing.T) {
	pool, path := newSemTestPool(t, 4)
	low, high := semTake(t, pool), semTake(t, pool)
	var children []*semChild
	for _, want := range []string{"2", "3"} {
		children = append(children, startSemChild(t, semHolder, path, 0))
		if got := children[len(children)-1].line(); got != want {
			t.Fatalf("a child got index %s, want %s", got, want)
		}
	}
	semMust(t, errors.Join(pool.Resize(2), low.Release(), high.Release()))
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 2})
	semWantBusy(t, "with free indexes but no room", pool)
	children[0].finish()
	if low = semTake(t, pool); low.Index() >= 2 {
		t.Errorf("got index %d in a pool of 2", low.Index())
	}
	semWantBusy(t, "with one holder beyond the size", pool)

	grown := startSemAcquire(semContext(t), t, pool, (*Permit).Release)
	semMust(t, errors.Join(pool.Resize(3), <-grown, pool.Resize(0), low.Release()))
	children[1].finish()
	semWantBusy(t, "of a paused pool", pool)
}

// Each round adds to a plain counter for its index, so a second holder loses updates.
var semCountWithPermits = newSemRole("count-with-permits", func(path string, n int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	words, err := openSemWords(path)
	done := make(chan error, 3)
	for g := 0; g < cap(done) && err == nil; g++ {
		go func() {
			var err error
			for i := 0; i < n && err == nil; {
				// Some of these are cancelled just as their turn comes.
				ctx, cancel := context.WithTimeout(context.Background(), time.Duration(1+i%8*i)*time.Millisecond)
				var permit *Permit
				if permit, err = pool.Acquire(ctx); err == nil {
					total := words[permit.Index()]
					runtime.Gosched()
					words[permit.Index()] = total + 1
					i, err = i+1, permit.Release()
				} else if errors.Is(err, context.DeadlineExceeded) {
					err = nil
				}
				cancel()
			}
			done <- err
		}()
	}
	for g := 0; g < cap(done) && err == nil; g++ {
		err = <-done
	}
	return err
})

func TestSemaPoolGuardsCounters(t *testing.T) {
	const procs, rounds = 4, 50
	_, path := newSemTestPool(t, 2)
	words := newSemWords(t, path)
	var children []*semChild
	for i := 0; i < procs; i++ {
		children = append(children, startSemChild(t, semCountWithPermits, path, rounds))
	}
	for _, c := range children {
		c.finish()
	}
	if total := words[0] + words[1]; total != procs*3*rounds {
		t.Errorf("total = %d, want %d", total, procs*3*rounds)
	}
}

func TestSemaPoolChildInheritsNothing(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	permit := semTake(t, pool)
	child := startSemChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 1})
	semMust(t, permit.Release())
	child.line()
	child.finish()
}

// The idler does nothing until its input ends.
var semIdler = newSemRole("idler", func(string, int) error {
	fmt.Println("idle")
	awaitSemParent()
	return nil
})

// This holder starts an idler, which shares its input and output and outlives it.
var semHolderWithChild = newSemRole("holder-with-child", func(path string, _ int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	if _, err = pool.TryAcquire(); err != nil {
		return err
	}
	self, err := SelfCommand()
	if err != nil {
		return err
	}
	child := exec.Command(self[0], append(self[1:], path, "0")...)
	child.Env = append(os.Environ(), semRoleEnv+"="+semIdler)
	child.Stdin, child.Stdout = os.Stdin, os.Stdout
	return child.Run()
})

func TestSemaPoolChildKeepsNoDeadHoldersPermit(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	holder := startSemChild(t, semHolderWithChild, path, 0)
	holder.line()
	semWantBusy(t, "while the holder lives", pool)
	semMust(t, holder.cmd.Process.Kill())
	semWantStatus(t, pool, PoolStatus{Size: 1})
	holder.kill() // Only now does the idler's input end.
}

// semCountDescriptors counts the open descriptors, up to the 100th free number. Each new
// one gets the lowest that is free. Listing /dev/fd would not do: on the BSDs it is fixed.
func semCountDescriptors() (int, error) {
	last := 0
	const spares = 100
	for i := 0; i < spares; i++ {
		spare, err := os.Open(os.DevNull)
		if err != nil {
			return 0, err
		}
		defer func() { _ = spare.Close() }()
		last = int(spare.Fd())
	}
	return last + 1 - spares, nil
}

var semPoolCrowd = newSemRole("pool-crowd", func(path string, n int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	var started atomic.Int32
	done := make(chan error, n)
	for i := 0; i < n; i++ {
		go func() {
			started.Add(1)
			permit, err := pool.Acquire(context.Background())
			if err == nil {
				err = permit.Release()
			}
			done <- err
		}()
	}
	for int(started.Load()) < n {
		time.Sleep(semBrief)
	}
	descriptors, err := semCountDescriptors()
	err = errors.Join(err, pool.Resize(3))
	for i := 0; i < n && err == nil; i++ {
		err = <-done
	}
	fmt.Println(pprof.Lookup("threadcreate").Count(), descriptors)
	return err
})

func TestSemaPoolCrowd(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	semMust(t, pool.Resize(0))
	t.Setenv("GOMAXPROCS", "2") // The runtime's own threads grow with GOMAXPROCS.
	crowd := startSemChild(t, semPoolCrowd, path, 3000)
	var threads, descriptors int
	_, err := fmt.Sscan(crowd.line(), &threads, &descriptors)
	semMust(t, err)
	if threads > 20 || descriptors > 60 && runtime.GOOS != "windows" { // Windows numbers its handles in another way.
		t.Errorf("3,000 waiters used %d threads and %d descriptors", threads, descriptors)
	}
	crowd.finish()
}
