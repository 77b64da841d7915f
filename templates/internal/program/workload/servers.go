//go:build unix || windows

package workload

import (
	"context"
	"errors"
	"runtime"
	"time"
)

// These workloads have what servers have: many semaphores, or few processors.

// An operation is a hop between two processes, which use each pair of semaphores in turn.
func (w *worker) pairs() error {
	for pair := 0; ; pair = (pair + 2) % len(w.sems) {
		if w.index == 1 {
			if err := w.wait(pair); err != nil {
				return err
			}
		} else if w.over() {
			w.board.stop.Store(1)
		}
		last := w.board.stop.Load() != 0
		if err := w.post(pair+w.index, true); err != nil || last {
			return err
		}
		w.ops++
		if w.index == 0 {
			if err := w.wait(pair + 1); err != nil {
				return err
			}
		}
	}
}

// An operation is a hop between two goroutines that share one of Go's processors.
func (w *worker) goroutines() error {
	runtime.GOMAXPROCS(1)
	w.procs = 2
	other, done := *w, make(chan error)
	other.index, other.latencies = 1, nil
	go func() { done <- other.ring() }()
	err := errors.Join(w.ring(), <-done)
	w.ops, w.waits = w.ops+other.ops, w.waits+other.waits
	return err
}

// An operation is the waking of one of process 0's goroutines, each of which
// waits on its own semaphore. They answer through semaphore 0.
func (w *worker) crowd() error {
	const settle = 200 * time.Microsecond // This is long enough for the last goroutine to be asleep again.
	n := len(w.sems) - 1
	if w.index == 0 {
		return w.waitInCrowd(n)
	}
	for i := 0; ; i = (i + 617) % n { // The stride is prime, so each semaphore gets a turn.
		if err := w.sems[0].Wait(w.ctx); err != nil {
			return err
		}
		last := w.over()
		if last {
			w.board.stop.Store(1)
		}
		time.Sleep(settle)
		if err := w.post(1+i, true); err != nil || last {
			return err
		}
		w.ops++
	}
}

func (w *worker) waitInCrowd(n int) (err error) {
	ctx, stop := context.WithCancel(w.ctx)
	defer stop()
	done := make(chan error, n)
	for i := 1; i <= n; i++ {
		go func() {
			defer stop()
			for w.board.stop.Load() == 0 {
				err := w.sems[i].Wait(ctx)
				if err == nil { // Only one goroutine is awake at a time, so they can share w.
					w.waits++
					w.record(w.board.stamps[i].Load())
					err = w.post(0, false)
				}
				if err != nil {
					done <- err
					return
				}
			}
			done <- nil
		}()
	}
	time.Sleep(20 * time.Millisecond) // This lets them all fall asleep.
	err = w.post(0, false)
	for range n {
		if failure := <-done; failure != nil && !errors.Is(failure, context.Canceled) {
			err = failure
		}
	}
	return err
}
