//go:build linux && sema_faults && sema && sema_permits

package sema

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"testing"
	"time"
)

// These tests are about pools with many permits, many waiters or a long history.

// This role takes every second permit from n up, and leaves the last two free.
// The kernel cannot join such locks.
var holdStripe = newSemRole("hold-stripe", func(path string, n int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	for index := n; index < int(pool.impl.mem.size.Load())-2; index += 2 {
		pool.impl.mem.hint.Store(uint32(index))
		if _, err := pool.TryAcquire(); err != nil {
			return err
		}
	}
	fmt.Println("held")
	awaitSemParent()
	return nil
})

// newStripedPool returns a pool with one free permit, in which no holder has two that are adjacent.
func newStripedPool(t *testing.T, size int) (*Pool, string) {
	pool, path := newSemTestPool(t, size)
	startSemChild(t, holdStripe, path, 0).line()
	startSemChild(t, holdStripe, path, 1).line()
	semTake(t, pool)
	return pool, path
}

func TestPoolOfThousandsKeepsDeadlinesAndOrder(t *testing.T) {
	pool, path := newStripedPool(t, 8000)
	last := semTake(t, pool)
	within(t, 50*time.Millisecond, func() time.Duration {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, err := pool.Acquire(ctx)
		semWantErr(t, "Acquire of a full pool", err, context.DeadlineExceeded)
		return time.Since(began)
	})

	// A waiter that searched without a break would let its seat lapse.
	tickets := pool.impl.mem.tickets.Load()
	waiter := startSemChild(t, semHolder, path, 0)
	semEventually(t, "a ticket", func() bool { return pool.impl.mem.tickets.Load() != tickets })
	time.Sleep(2 * poolLease * time.Millisecond)
	semMust(t, last.Release())
	semWantBusy(t, "while another waits", pool)
	if got := waiter.line(); got != fmt.Sprint(last.Index()) {
		t.Errorf("the waiter got index %s, want %d", got, last.Index())
	}
}

func TestPoolOfAThousandMovesADeadHoldersPermit(t *testing.T) {
	pool, path := newStripedPool(t, 1000)
	within(t, 250*time.Millisecond, func() time.Duration {
		holder := startSemChild(t, semHolder, path, 0)
		holder.line()
		served := startSemAcquire(semContext(t), t, pool, (*Permit).Release)
		time.Sleep(5 * poolRecheck) // The waiter's pauses are then at their longest.
		pool.impl.mem.hint.Store(0) // Otherwise the hint could spare it the search.
		holder.kill()
		began := time.Now()
		semMust(t, <-served)
		return time.Since(began)
	})
}

// An unheardContext's deadline passes when ended is done, but its own timer has yet to run.
type unheardContext struct {
	context.Context
	ended context.Context
}

func (c unheardContext) Deadline() (time.Time, bool) { return time.Unix(1, 0), c.ended.Err() != nil }

func TestPoolWaiterWhoseTimeIsUpDelaysNoOne(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	permit := semTake(t, pool)
	ended, end := context.WithCancel(t.Context())
	defer end()
	heard, hear := context.WithCancel(t.Context())
	defer hear()
	var late []<-chan error
	for range 100 {
		late = append(late, startSemAcquire(unheardContext{heard, ended}, t, pool, (*Permit).Release))
	}
	next := startSemAcquire(semContext(t), t, pool, (*Permit).Release)
	other := startSemChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 2})
	end()
	semMust(t, errors.Join(permit.Release(), <-next))
	other.line()
	hear()
	for _, done := range late {
		semWantErr(t, "a waiter whose time was up", <-done, context.Canceled)
	}
}

// This role tries n times, once its input has ended, and prints how often the pool was busy.
var tryOften = newSemRole("try-often", func(path string, n int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	awaitSemParent()
	busy := 0
	for range n {
		permit, err := pool.TryAcquire()
		if errors.Is(err, ErrBusy) {
			busy++
		} else if err != nil {
			return err
		} else if err := permit.Release(); err != nil {
			return err
		}
	}
	fmt.Println(busy)
	return nil
})

// A pool that has shrunk is searched on every try, which makes a race far more likely.
func TestPoolWithRoomIsNeverBusy(t *testing.T) {
	for name, firstSize := range map[string]int{"new": 3, "shrunk": 4} {
		t.Run(name, func(t *testing.T) {
			const rounds = 200_000
			pool, path := newSemTestPool(t, firstSize)
			semMust(t, pool.Resize(3))
			var children []*semChild
			for range 3 {
				children = append(children, startSemChild(t, tryOften, path, rounds))
			}
			for _, c := range children {
				semMust(t, c.stdin.Close())
			}
			for _, c := range children {
				if busy := c.line(); busy != "0" {
					t.Errorf("%s of %d tries gave ErrBusy, with a permit for each process", busy, rounds)
				}
			}
		})
	}
}

func TestPoolWithALongHistoryKeepsOrder(t *testing.T) {
	pool, path := newSemTestPool(t, MaxLen)
	semMust(t, pool.Resize(1))
	pool.impl.mem.seatsUsed.Store(poolSeats)
	permit := semTake(t, pool)
	var children []*semChild
	for i := range 4 {
		children = append(children, startSemChild(t, semHolder, path, 0))
		semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: i + 1})
	}
	semMust(t, permit.Release())
	for _, c := range children {
		semWantBusy(t, "while others wait", pool)
		c.line()
		c.finish()
	}
	// Older builds rest their limit and their order on these.
	if seats, largest := pool.impl.mem.seatsUsed.Load(), pool.impl.mem.largest.Load(); seats != poolSeats || largest != MaxLen {
		t.Errorf("seatsUsed was lowered to %d, or largest to %d", seats, largest)
	}
}

// This role waits on n pools at once, serves them all, and prints how many threads it has made.
var waitOnManyPools = newSemRole("many-pools", func(path string, n int) error {
	pools, done := make([]*Pool, n), make(chan error, n)
	for i := range pools {
		pool, err := OpenOrCreatePool(fmt.Sprint(path, i), PoolConfig{})
		if err != nil {
			return err
		}
		if err := pool.Resize(0); err != nil {
			return err
		}
		pools[i] = pool
		go func() {
			_, err := pool.Acquire(context.Background())
			done <- err
		}()
	}
	time.Sleep(10 * semBrief) // The runtime takes a while to replace each thread that sleeps.
	for _, pool := range pools {
		// Those without a thread must find out for themselves, as they would of another process's Resize.
		pool.impl.mem.size.Store(1)
	}
	for range pools {
		if err := <-done; err != nil {
			return err
		}
	}
	fmt.Println(pprof.Lookup("threadcreate").Count())
	return nil
})

func TestPoolsShareTheRationOfThreads(t *testing.T) {
	t.Setenv("GOMAXPROCS", "2") // The runtime's own threads grow with GOMAXPROCS.
	var threads int
	_, err := fmt.Sscan(startSemChild(t, waitOnManyPools, t.TempDir()+"/pool", 300).line(), &threads)
	semMust(t, err)
	if threads > backendThreads+30 {
		t.Errorf("waiting on 300 pools made %d threads", threads)
	}
}
