//go:build linux && sema_faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// These tests are about pools with many permits, many waiters or a long history.

// This role takes every second permit from n up, and leaves the last two free.
// The kernel cannot join such locks.
var holdStripe = sematest.NewRole("hold-stripe", func(path string, n int) error {
	pool, err := sema.OpenPool(path)
	mem, mapErr := mapPool(path)
	if err := errors.Join(err, mapErr); err != nil {
		return err
	}
	for index := n; index < int(mem.size.Load())-2; index += 2 {
		mem.hint.Store(uint32(index))
		if _, err := pool.TryAcquire(); err != nil {
			return err
		}
	}
	fmt.Println("held")
	sematest.AwaitParent()
	return nil
})

// newStripedPool returns a pool with one free permit, in which no holder has two that are adjacent.
func newStripedPool(t *testing.T, size int) (*sema.Pool, string) {
	pool, path := newTestPool(t, size)
	sematest.StartChild(t, holdStripe, path, 0).Line()
	sematest.StartChild(t, holdStripe, path, 1).Line()
	take(t, pool)
	return pool, path
}

func TestPoolOfThousandsKeepsDeadlinesAndOrder(t *testing.T) {
	pool, path := newStripedPool(t, 8000)
	last := take(t, pool)
	within(t, 50*time.Millisecond, func() time.Duration {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, err := pool.Acquire(ctx)
		sematest.WantErr(t, "Acquire of a full pool", err, context.DeadlineExceeded)
		return time.Since(began)
	})

	// A waiter that searched without a break would let its entry lapse.
	mem := mustMapPool(t, path)
	tickets := mem.tickets.Load()
	waiter := sematest.StartChild(t, holderRole, path, 0)
	sematest.Eventually(t, "a ticket", func() bool { return mem.tickets.Load() != tickets })
	time.Sleep(2 * entryLease)
	sematest.Must(t, last.Release())
	wantBusy(t, "while another waits", pool)
	if got := waiter.Line(); got != fmt.Sprint(last.Index()) {
		t.Errorf("the waiter got index %s, want %d", got, last.Index())
	}
}

func TestPoolOfAThousandMovesADeadHoldersPermit(t *testing.T) {
	pool, path := newStripedPool(t, 1000)
	mem := mustMapPool(t, path)
	within(t, 250*time.Millisecond, func() time.Duration {
		holder := sematest.StartChild(t, holderRole, path, 0)
		holder.Line()
		served := startAcquire(sematest.Context(t), t, pool, (*sema.Permit).Release)
		time.Sleep(500 * time.Millisecond) // The waiter's pauses are then at their longest.
		mem.hint.Store(0)                  // Otherwise the hint could spare it the search.
		holder.Kill()
		began := time.Now()
		sematest.Must(t, <-served)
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
	pool, path := newTestPool(t, 1)
	permit := take(t, pool)
	ended, end := context.WithCancel(t.Context())
	defer end()
	heard, hear := context.WithCancel(t.Context())
	defer hear()
	var late []<-chan error
	for range 100 {
		late = append(late, startAcquire(unheardContext{heard, ended}, t, pool, (*sema.Permit).Release))
	}
	next := startAcquire(sematest.Context(t), t, pool, (*sema.Permit).Release)
	other := sematest.StartChild(t, holderRole, path, 0)
	wantStatus(t, pool, sema.PoolStatus{Size: 1, Held: 1, Waiting: 2})
	end()
	sematest.Must(t, errors.Join(permit.Release(), <-next))
	other.Line()
	hear()
	for _, done := range late {
		sematest.WantErr(t, "a waiter whose time was up", <-done, context.Canceled)
	}
}

// This role tries n times, once its input has ended, and prints how often the pool was busy.
var tryOften = sematest.NewRole("try-often", func(path string, n int) error {
	pool, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	sematest.AwaitParent()
	busy := 0
	for range n {
		permit, err := pool.TryAcquire()
		if errors.Is(err, sema.ErrBusy) {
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
			pool, path := newTestPool(t, firstSize)
			sematest.Must(t, pool.Resize(3))
			var children []*sematest.Child
			for range 3 {
				children = append(children, sematest.StartChild(t, tryOften, path, rounds))
			}
			for _, c := range children {
				sematest.Must(t, c.Stdin.Close())
			}
			for _, c := range children {
				if busy := c.Line(); busy != "0" {
					t.Errorf("%s of %d tries gave ErrBusy, with a permit for each process", busy, rounds)
				}
			}
		})
	}
}

func TestPoolWithALongHistoryKeepsOrder(t *testing.T) {
	pool, path := newTestPool(t, sema.MaxLen)
	sematest.Must(t, pool.Resize(1))
	mem := mustMapPool(t, path)
	mem.entriesUsed.Store(poolEntries)
	permit := take(t, pool)
	var children []*sematest.Child
	for i := range 4 {
		children = append(children, sematest.StartChild(t, holderRole, path, 0))
		wantStatus(t, pool, sema.PoolStatus{Size: 1, Held: 1, Waiting: i + 1})
	}
	sematest.Must(t, permit.Release())
	for _, c := range children {
		wantBusy(t, "while others wait", pool)
		c.Line()
		c.Finish()
	}
	// The format lets a process rely on these never falling, for the limit and for the order.
	if entries, largest := mem.entriesUsed.Load(), mem.largest.Load(); entries != poolEntries || largest != sema.MaxLen {
		t.Errorf("entriesUsed was lowered to %d, or largest to %d", entries, largest)
	}
}

// This role waits on n pools at once, serves them all, and prints how many threads it has made.
var waitOnManyPools = sematest.NewRole("many-pools", func(path string, n int) error {
	pools, done := make([]*sema.Pool, n), make(chan error, n)
	for i := range pools {
		pool, err := sema.OpenOrCreatePool(fmt.Sprint(path, i), sema.PoolConfig{})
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
	time.Sleep(10 * sematest.Brief) // The runtime takes a while to replace each thread that sleeps.
	for i := range pools {
		mem, err := mapPool(fmt.Sprint(path, i))
		if err != nil {
			return err
		}
		// Those without a thread must find out for themselves, as they would of another process's Resize.
		mem.size.Store(1)
	}
	for range pools {
		if err := <-done; err != nil {
			return err
		}
	}
	runtime.KeepAlive(pools)
	fmt.Println(pprof.Lookup("threadcreate").Count())
	return nil
})

func TestPoolsShareTheThreadLimit(t *testing.T) {
	t.Setenv("GOMAXPROCS", "2") // The runtime's own threads grow with GOMAXPROCS.
	var threads int
	_, err := fmt.Sscan(sematest.StartChild(t, waitOnManyPools, t.TempDir()+"/pool", 300).Line(), &threads)
	sematest.Must(t, err)
	if threads > cap(wait.Threads)+30 {
		t.Errorf("waiting on 300 pools made %d threads", threads)
	}
}

// Whatever is done for each permit of a weight shows in the memory that it takes.
func TestPoolWeightCostsNoMemory(t *testing.T) {
	const weight, rounds = 65536, 10
	pool, _ := newTestPool(t, weight+2)
	take(t, pool)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range rounds {
		sematest.Must(t, takeN(t, pool, weight).Release())
	}
	takeN(t, pool, weight)
	wantStatus(t, pool, sema.PoolStatus{Size: weight + 2, Held: weight + 1})
	sematest.Must(t, pool.Close())
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / rounds; each > weight/2 {
		t.Errorf("a weight of %d allocates %d bytes", weight, each)
	}
}
