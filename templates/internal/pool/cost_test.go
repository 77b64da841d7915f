package pool

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests count work instead of timing it, so a busy machine cannot fail them.

func openPolled(t *testing.T, path string, size int) *Pool {
	t.Helper()
	pool, err := Opener{Path: path, Size: size}.OpenOrCreate()
	sematest.Must(t, err)
	t.Cleanup(func() { _ = pool.Close() }) // The test may have closed it.
	return pool
}

// startWaiter returns once a waiter has joined the queue. It waits until the pool is closed.
func startWaiter(ctx context.Context, t *testing.T, pool *Pool) {
	t.Helper()
	before := queueLen(pool)
	go func() { _, _ = pool.Acquire(ctx, 1) }()
	sematest.Eventually(t, "a place in the queue", func() bool { return queueLen(pool) > before })
}

func queueLen(pool *Pool) (n int) {
	pool.handle.locked(func() { n = pool.handle.waiting })
	return n
}

// A search steps over this process's permits a range at a time.
func TestFullPoolIsOneRange(t *testing.T) {
	const singles, weight = 400, 65536
	pool := openPolled(t, filepath.Join(sematest.TempDir(t), "pool"), singles+weight)
	heavy, err := pool.TryAcquire(weight)
	sematest.Must(t, err)
	if len(heavy.spans) != 1 {
		t.Errorf("a weight in an empty pool took %d locks, want 1", len(heavy.spans))
	}
	permits := make([]*Permit, singles)
	for turn := 0; turn < 2*singles; turn++ {
		i := turn * 7 % singles
		if permits[i] != nil {
			sematest.Must(t, permits[i].Release())
		}
		permits[i], err = pool.TryAcquire(1)
		sematest.Must(t, err)
	}
	var ranges int
	pool.handle.locked(func() { ranges = len(pool.handle.held) })
	if ranges != 1 {
		t.Errorf("a full pool is held as %d ranges, want 1", ranges)
	}
}

func TestJobWithItsOwnHandleLooksAtNoOtherWaiter(t *testing.T) {
	path := filepath.Join(sematest.TempDir(t), "pool")
	pool := openPolled(t, path, 1)
	sematest.Must(t, pool.Resize(0))
	startWaiter(context.Background(), t, pool)
	startWaiter(context.Background(), t, pool)
	// Any walk along the queue would dismiss a waiter that asks for nothing.
	pool.handle.locked(func() { pool.handle.last.n = 0 })

	job := openPolled(t, path, 1)
	ctx, cancel := context.WithTimeout(context.Background(), sematest.Brief)
	defer cancel()
	if _, err := job.Acquire(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("Acquire of a paused pool: got error %v", err)
	}
	sematest.Must(t, job.Close())
	if n := queueLen(pool); n != 2 {
		t.Errorf("%d waiters are left, want 2", n)
	}
}

// A lookCounter counts the calls of Err, which a pool makes whenever it looks at its first waiter.
type lookCounter struct {
	context.Context
	looks atomic.Int64
}

func (c *lookCounter) Err() error {
	c.looks.Add(1)
	return c.Context.Err()
}

func TestPollersShareOneRate(t *testing.T) {
	dir, ctx := sematest.TempDir(t), &lookCounter{Context: context.Background()}
	var all []*Pool
	for i := 0; i < 100; i++ {
		pool := openPolled(t, filepath.Join(dir, fmt.Sprint(i)), 1)
		sematest.Must(t, pool.Resize(0))
		startWaiter(ctx, t, pool)
		all = append(all, pool)
	}
	time.Sleep(renewal) // The pauses are then at their longest.
	began, before := time.Now(), ctx.looks.Load()
	sematest.Eventually(t, "more looks", func() bool { return ctx.looks.Load() > before+1000 })
	// With no share for each, a hundred would make 20,000 looks a second.
	if rate := float64(ctx.looks.Load()-before) / time.Since(began).Seconds(); rate > 4000 {
		t.Errorf("%d idle waiters make %.0f looks a second", len(all), rate)
	}
	for _, pool := range all {
		sematest.Must(t, pool.Close())
	}
	if n := pollers.Load(); n != 0 {
		t.Errorf("%d pools are counted as polled after the last was closed", n)
	}
}
