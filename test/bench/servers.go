//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	sema "github.com/semaconf/semaconf/generated"
	"github.com/semaconf/semaconf/internal/bench"
)

// servers measures the default back end on a busy machine, in a crowd, and
// against a greedy holder. pair is System V and then that back end.
func (c *comparison) servers(pair []bench.Contestant, busy, crowd bench.Workload) error {
	tables, err := c.compare("Where servers live", pair, []bench.Workload{
		busy,
		{Name: "busy-goroutines", Worker: "goroutines", Procs: 1, Busy: true, About: "Two goroutines ping-pong with GOMAXPROCS=1, while a loop runs on every core."},
		crowd,
		{Name: "crowd-of-one", Worker: "crowd-of-one", Procs: 2, About: "The same, with one semaphore."},
	})
	if err != nil {
		return err
	}
	for _, t := range tables[:2] {
		c.aim(t.Name+", "+pair[1].Name, pair[0].Name, t.Rows[1].TimeRatio, 1.2)
	}
	c.aim("time to wake one of 1,000", "one of 1", tables[2].Rows[1].WakeRatio(tables[3].Rows[1]), 3)

	path := filepath.Join(c.dir, "set")
	set, err := sema.Create(path, sema.Config{Len: 10000})
	if err != nil {
		return err
	}
	defer func() { _, _ = sema.Remove(path), set.Close() }() // The folder is removed anyway.
	for _, n := range []int{1000, set.Len()} {
		share, err := c.idleShare(n, func(ctx context.Context, i int) error { return set.At(i).Wait(ctx) })
		if err != nil {
			return err
		}
		c.aim(fmt.Sprintf("idle waiters on %d semaphores, in %%", n), "one core", share, float64(n)/1000)
	}
	return c.againstHog(path, set.At(0))
}

// hog holds a lock for 5 ms, posts, and takes it again at once.
func hog(ctx context.Context, path string, length time.Duration) error {
	set, err := sema.Open(path)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	for began := time.Now(); err == nil && time.Since(began) < length; {
		if err = set.At(0).Wait(ctx); err == nil {
			time.Sleep(5 * time.Millisecond)
			err = set.At(0).Post()
		}
	}
	return err
}

func (c *comparison) againstHog(path string, lock *sema.Semaphore) error {
	length := 12 * c.options.Length
	if err := lock.Post(); err != nil {
		return err
	}
	figures, err := c.inRounds("a greedy holder", func() (float64, error) {
		hogs, err := c.startChildren(1, "hog", path, length)
		defer hogs.end()
		var longest time.Duration
		for began := time.Now(); err == nil && time.Since(began) < length; {
			time.Sleep(10 * time.Millisecond)
			asked := time.Now()
			err = errors.Join(lock.Wait(c.ctx), lock.Post())
			longest = max(longest, time.Since(asked))
		}
		return longest.Seconds() * 1000, err
	})
	if err == nil {
		c.aim(fmt.Sprintf("a round's longest wait beside a greedy holder, in ms (worst %.0f)", slices.Max(figures[0])), "-", bench.Median(figures[0]), 150)
	}
	return err
}
