//go:build unix || windows

package workload

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
)

const (
	maxProcs     = 1024
	maxSems      = 4096
	maxLatencies = 4096

	// These are amounts of busy work, in steps of about a nanosecond.
	lockedSteps = 500
	freeSteps   = 1500
	flushSteps  = 20000
)

// A word has a cache line to itself.
type word struct {
	atomic.Uint32
	_ [124]byte
}

// The board is the memory that the processes share.
type board struct {
	stop    word
	tickets word
	queue   [maxProcs]word
	stamps  [maxSems]word // for each semaphore, when it was posted
}

type worker struct {
	index, procs int
	sems         []base.Semaphore // The API makes the same calls on these.
	board        *board
	ctx          context.Context
	deadline     time.Time

	ops, waits int64
	latencies  []uint32
	sink       uint32
}

var workloads = map[string]struct {
	run  func(*worker) error
	sems int // 0 means one for each process
}{
	"uncontended":  {run: (*worker).uncontended},
	"ring":         {run: (*worker).ring},
	"lock-queue":   {run: (*worker).lockQueue},
	"hot-lock":     {run: (*worker).hotLock},
	"group-commit": {run: (*worker).groupCommit},
	"pairs":        {(*worker).pairs, 4000},
	"goroutines":   {(*worker).goroutines, 2},
	"crowd":        {(*worker).crowd, 1 + 1000},
	"crowd-of-one": {(*worker).crowd, 1 + 1},
}

// stamp returns the wall clock in nanoseconds, modulo 2³² and never zero.
// It is the only clock that every process reads alike.
func stamp() uint32 { return uint32(time.Now().UnixNano()) | 1 }

// over reports whether the round has ended. It always allows one operation,
// because a busy machine may start the process after the deadline.
func (w *worker) over() bool { return w.ops+w.waits > 0 && time.Now().After(w.deadline) }

func (w *worker) work(steps int) {
	x := w.sink
	for range steps {
		x = x*1664525 + 1013904223
	}
	w.sink = x
}

func (w *worker) post(i int, stamped bool) error {
	if stamped {
		w.board.stamps[i].Store(stamp())
	}
	return w.sems[i].Post()
}

// wait records the time from a stamped post to the return of the wait.
func (w *worker) wait(i int) error {
	w.waits++
	err := w.sems[i].Wait(w.ctx)
	if posted := w.board.stamps[i].Load(); posted != 0 {
		w.board.stamps[i].Store(0)
		w.record(posted)
	}
	return err
}

func (w *worker) record(posted uint32) {
	if len(w.latencies) < maxLatencies {
		w.latencies = append(w.latencies, stamp()-posted)
	}
}

// An operation is a Wait that finds a count, and the Post that puts it back.
func (w *worker) uncontended() error {
	const batch = 2000
	s, ctx := w.sems[0], w.ctx
	if err := s.Post(); err != nil {
		return err
	}
	for ; !w.over(); w.ops, w.waits = w.ops+batch, w.waits+batch {
		for range batch {
			if err := s.Wait(ctx); err != nil {
				return err
			}
			if err := s.Post(); err != nil {
				return err
			}
		}
	}
	return nil
}

// An operation is the token's hop from one process to the next.
// Reading the clock costs as much as a fast hop, so only some laps are timed.
func (w *worker) ring() error {
	next := (w.index + 1) % w.procs
	for lap := 0; ; lap++ {
		timed := lap%16 == 15
		if w.index > 0 || lap > 0 {
			if err := w.wait(w.index); err != nil {
				return err
			}
		}
		if w.index == 0 && timed && w.over() {
			w.board.stop.Store(1)
		}
		last := w.board.stop.Load() != 0
		if err := w.post(next, timed); err != nil || last {
			return err
		}
		w.ops++
	}
}

// An operation is a turn with a fair lock. Each process that must wait sleeps
// on its own semaphore, and its forerunner hands the lock on by posting to it.
func (w *worker) lockQueue() error {
	const granted = 1 << 31
	// A waiter and its forerunner meet at the ticket's place on the board.
	// Whichever of them comes second clears that place.
	place := func(ticket uint32) *word { return &w.board.queue[ticket%maxProcs] }
	for ; !w.over(); w.ops++ {
		ticket := w.board.tickets.Add(1) - 1
		if ticket != 0 && place(ticket).Swap(uint32(w.index)+1) != granted {
			if err := w.wait(w.index); err != nil {
				return err
			}
		}
		place(ticket).Store(0)
		w.work(lockedSteps)
		if waiter := place(ticket + 1).Swap(granted); waiter != 0 {
			if err := w.post(int(waiter-1), true); err != nil {
				return err
			}
		}
		w.work(freeSteps)
	}
	return nil
}

// An operation is a turn with a lock that is one semaphore.
// A latency counts only if the wait began before the post.
func (w *worker) hotLock() error {
	lock := w.sems[0]
	if w.index == 0 {
		if err := w.post(0, true); err != nil {
			return err
		}
	}
	for ; !w.over(); w.ops, w.waits = w.ops+1, w.waits+1 {
		began := stamp()
		if err := lock.Wait(w.ctx); err != nil {
			return err
		}
		if posted := w.board.stamps[0].Load(); int32(posted-began) > 0 {
			w.record(posted)
		}
		w.work(lockedSteps)
		if err := w.post(0, true); err != nil {
			return err
		}
		w.work(freeSteps)
	}
	return nil
}

// An operation is one follower's commit. The leader waits until all have
// joined, does one flush for them, and wakes each.
func (w *worker) groupCommit() error {
	for w.board.stop.Load() == 0 {
		round := w.follow
		if w.index == 0 {
			round = w.lead
		}
		if err := round(); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) follow() error {
	w.work(freeSteps)
	if err := w.post(0, false); err != nil {
		return err
	}
	w.ops++
	return w.wait(w.index)
}

func (w *worker) lead() error {
	for range w.procs - 1 {
		if err := w.wait(0); err != nil {
			return err
		}
	}
	w.work(flushSteps)
	if w.over() {
		w.board.stop.Store(1)
	}
	for i := 1; i < w.procs; i++ {
		if err := w.post(i, true); err != nil {
			return err
		}
	}
	return nil
}
