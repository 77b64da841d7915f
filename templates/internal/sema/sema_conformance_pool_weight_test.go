package sema

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// The tests in this part of the suite are about taking several permits at once.

// This holder acquires n permits and prints their indexes. It releases them on a line of input.
var semHeavyHolder = sematest.NewRole("heavy-holder", func(path string, n int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	permit, err := pool.AcquireN(context.Background(), n)
	if err != nil {
		return err
	}
	fmt.Println(permit.Indexes())
	bufio.NewScanner(os.Stdin).Scan()
	return permit.Release()
})

var semResizer = sematest.NewRole("resizer", func(path string, size int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	return pool.Resize(size)
})

func semTakeN(t *testing.T, pool *Pool, n int) *Permit {
	t.Helper()
	permit, err := pool.TryAcquireN(n)
	sematest.Must(t, err)
	return permit
}

func semWantBusyN(t *testing.T, what string, pool *Pool, n int) {
	t.Helper()
	_, err := pool.TryAcquireN(n)
	sematest.WantErr(t, fmt.Sprintf("TryAcquireN(%d) %s", n, what), err, ErrBusy)
}

// semWantTooMany requires an error that gives the request's weight and the pool's size.
func semWantTooMany(t *testing.T, err error, n, size int) {
	t.Helper()
	var failure *fs.PathError
	if !errors.Is(err, ErrExhausted) || !errors.As(err, &failure) {
		t.Fatalf("%d of %d permits: got error %v, want ErrExhausted and the path", n, size, err)
	}
	if cause := failure.Err.Error(); !strings.Contains(cause, fmt.Sprint(n)) || !strings.Contains(cause, fmt.Sprint(size)) {
		t.Errorf("%q does not give both %d and %d", cause, n, size)
	}
}

func TestSemaPoolTakesAllOrNothing(t *testing.T) {
	pool, _ := newSemTestPool(t, 5)
	var singles [5]*Permit
	for range singles {
		permit := semTake(t, pool)
		singles[permit.Index()] = permit
	}
	sematest.Must(t, errors.Join(singles[0].Release(), singles[4].Release(), singles[2].Release()))
	semWantBusyN(t, "with three free", pool, 4)
	ctx, cancel := context.WithCancel(sematest.Context(t))
	gaveUp := startSemAcquireN(ctx, t, pool, 4, (*Permit).Release)
	semWantStatus(t, pool, PoolStatus{Size: 5, Held: 2, Waiting: 1})
	cancel()
	sematest.WantErr(t, "a cancelled AcquireN", <-gaveUp, context.Canceled)
	semWantStatus(t, pool, PoolStatus{Size: 5, Held: 2})

	heavy := semTakeN(t, pool, 3)
	heavy.Indexes()[0] = 1 // The slice is the caller's own.
	if got := fmt.Sprint(heavy.Index(), heavy.Indexes(), singles[3].Indexes()); got != "0 [0 2 4] [3]" {
		t.Errorf("got the indexes %s", got)
	}
	if distinct := map[Permit]bool{*heavy: true, *singles[3]: true}; len(distinct) != 2 {
		t.Error("two different permits are equal")
	}
	semWantStatus(t, pool, PoolStatus{Size: 5, Held: 5})
	sematest.Must(t, heavy.Release())
	semWantStatus(t, pool, PoolStatus{Size: 5, Held: 2})
	semTakeN(t, pool, 3)
	sematest.WantErr(t, "second Release", heavy.Release(), fs.ErrClosed)
	semWantStatus(t, pool, PoolStatus{Size: 5, Held: 5})
}

func TestSemaPoolRefusesWeights(t *testing.T) {
	pool, _ := newSemTestPool(t, 13)
	for _, acquire := range []func(int) (*Permit, error){
		pool.TryAcquireN,
		func(n int) (*Permit, error) { return pool.AcquireN(sematest.Context(t), n) },
	} {
		for _, n := range []int{0, -1} {
			_, err := acquire(n)
			sematest.WantErr(t, fmt.Sprintf("acquiring %d permits", n), err, fs.ErrInvalid)
		}
		_, err := acquire(14)
		semWantTooMany(t, err, 14, 13)
	}
	semWantStatus(t, pool, PoolStatus{Size: 13})
}

func TestSemaPoolShrinksBelowAWaiter(t *testing.T) {
	pool, path := newSemTestPool(t, 9)
	ctx := sematest.Context(t)
	for _, shrink := range []func(){
		func() { sematest.Must(t, pool.Resize(6)) },
		func() { sematest.StartChild(t, semResizer, path, 6).Finish() },
	} {
		sematest.Must(t, pool.Resize(9))
		all := semTakeN(t, pool, 9)
		first := startSemAcquireN(ctx, t, pool, 8, (*Permit).Release)
		fits := startSemAcquireN(ctx, t, pool, 6, (*Permit).Release)
		last := startSemAcquireN(ctx, t, pool, 7, (*Permit).Release)
		shrink()
		semWantTooMany(t, <-first, 8, 6)
		semWantTooMany(t, <-last, 7, 6)
		sematest.Must(t, errors.Join(all.Release(), <-fits))
	}
}

func TestSemaPoolPausedKeepsHeavyWaiters(t *testing.T) {
	pool, _ := newSemTestPool(t, 2)
	sematest.Must(t, pool.Resize(0))
	semWantBusyN(t, "of a paused pool", pool, 3)
	fits := startSemAcquireN(sematest.Context(t), t, pool, 3, (*Permit).Release)
	tooHeavy := startSemAcquireN(sematest.Context(t), t, pool, 4, (*Permit).Release)
	sematest.Must(t, errors.Join(pool.Resize(3), <-fits))
	semWantTooMany(t, <-tooHeavy, 4, 3)
}

func TestSemaPoolLightWaitersStayBehindAHeavyOne(t *testing.T) {
	pool, path := newSemTestPool(t, 3)
	a, b := semTake(t, pool), semTake(t, pool)
	heavy := sematest.StartChild(t, semHeavyHolder, path, 3)
	semWantStatus(t, pool, PoolStatus{Size: 3, Held: 2, Waiting: 1})
	light := sematest.StartChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 3, Held: 2, Waiting: 2})
	sematest.Must(t, a.Release())
	semWantBusy(t, "while a heavy job waits", pool)
	sematest.Must(t, b.Release())
	// The light job would keep its permit, so the heavy one gets three only by going first.
	if got := heavy.Line(); got != "[0 1 2]" {
		t.Errorf("the heavy job got %s", got)
	}
	heavy.Finish()
	light.Line()
	light.Finish()
}

// Taken one at a time, the permits would be shared out as 3, 3 and 2 for ever.
func TestSemaPoolHeavyJobsDoNotDeadlock(t *testing.T) {
	pool, path := newSemTestPool(t, 8)
	var singles []*Permit
	for i := 0; i < 8; i++ {
		singles = append(singles, semTake(t, pool))
	}
	var jobs []*sematest.Child
	for i := 0; i < 3; i++ {
		jobs = append(jobs, sematest.StartChild(t, semHeavyHolder, path, 4))
		semWantStatus(t, pool, PoolStatus{Size: 8, Held: 8, Waiting: i + 1})
	}
	for _, permit := range singles {
		sematest.Must(t, permit.Release())
	}
	semWantStatus(t, pool, PoolStatus{Size: 8, Held: 8, Waiting: 1})
	for _, job := range jobs {
		job.Line()
		job.Finish()
	}
}

func TestSemaPoolRoomCountsEveryPermit(t *testing.T) {
	for _, elsewhere := range []bool{false, true} {
		pool, path := newSemTestPool(t, 6)
		low := semTakeN(t, pool, 4)
		if elsewhere {
			sematest.StartChild(t, semHeavyHolder, path, 2).Line()
		} else {
			semTakeN(t, pool, 2)
		}
		sematest.Must(t, errors.Join(pool.Resize(4), low.Release()))
		semWantBusyN(t, "with four free indexes and room for two", pool, 3)
		if got := semTakeN(t, pool, 2).Indexes(); got[1] >= 4 {
			t.Errorf("got the indexes %v in a pool of 4", got)
		}
		semWantBusy(t, "with no room left", pool)
		semWantStatus(t, pool, PoolStatus{Size: 4, Held: 4})
	}
}

func TestSemaPoolDeathAndCloseGiveBackAll(t *testing.T) {
	pool, path := newSemTestPool(t, 5)
	other, err := OpenPool(path)
	sematest.Must(t, err)
	semTakeN(t, other, 2)
	holder := sematest.StartChild(t, semHeavyHolder, path, 3)
	holder.Line()
	semWantStatus(t, pool, PoolStatus{Size: 5, Held: 5})
	sematest.Must(t, other.Close())
	semWantStatus(t, pool, PoolStatus{Size: 5, Held: 3})
	all := startSemAcquireN(sematest.Context(t), t, pool, 5, (*Permit).Release)
	holder.Kill()
	sematest.Must(t, <-all)
}

func TestSemaPoolCancelledWaiterIsInNoOnesWay(t *testing.T) {
	pool, _ := newSemTestPool(t, 4)
	semTake(t, pool)
	for i := 0; i < 10; i++ {
		ctx, cancel := context.WithCancel(sematest.Context(t))
		gaveUp := startSemAcquireN(ctx, t, pool, 4, (*Permit).Release)
		cancel()
		sematest.Must(t, semTake(t, pool).Release())
		sematest.WantErr(t, "a cancelled AcquireN", <-gaveUp, context.Canceled)
	}
}
