//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	sema "github.com/semaconf/semaconf/generated"
)

// This file shows that the costs of pools and sets follow the job, and not the numbers in it.

func (c *comparison) scale() error {
	for _, part := range []func() error{c.weights, c.tenTimes, c.idlePools, c.crowds} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) weights() error {
	return c.withPool(1<<16, func(pool *sema.Pool, _ string) error {
		timeOf := func(weight int) measure {
			return func() (float64, error) {
				n, err := takeTurns(func(func()) error {
					permit, err := pool.AcquireN(c.ctx, weight)
					if err != nil {
						return err
					}
					return permit.Release()
				}, 0, c.options.Length)
				return 1 / float64(n), err
			}
		}
		times, err := c.inRounds("weights", timeOf(1<<16), timeOf(1))
		if err == nil {
			c.aim("Acquire and Release of a weight of 65,536", "a weight of 1", ratios(times[0], times[1]), 3)
		}
		return err
	})
}

// A job is work on a pool of some size, that grows with n.
type job struct {
	name string
	n    int
	size func(n int) int
	run  func(pool *sema.Pool, path string, n int) error
}

func (c *comparison) tenTimes() error {
	for _, j := range []job{
		{"jobs that each have their own handle", 800, func(int) int { return 4 }, c.ownHandles},
		{"a full pool, with twice as many jobs", 400, func(n int) int { return n }, c.fullPool},
		{"single permits held at Close", 3200, func(n int) int { return n }, holdAll},
	} {
		cpuFor := func(n int) measure {
			return func() (used float64, err error) {
				err = c.withPool(j.size(n), func(pool *sema.Pool, path string) error {
					runtime.GC()
					before := cpuTime()
					err := j.run(pool, path, n)
					used = float64(cpuTime() - before)
					return err
				})
				return used, err
			}
		}
		used, err := c.inRounds(j.name, cpuFor(10*j.n), cpuFor(j.n))
		if err != nil {
			return err
		}
		c.aim(fmt.Sprintf("CPU of %s: %d", j.name, 10*j.n), strconv.Itoa(j.n), ratios(used[0], used[1]), 15)
	}
	return nil
}

// runQueued keeps the pool paused until n jobs are ready, so that they all queue. Each
// job is given a function to call when it is ready.
func runQueued(pool *sema.Pool, size, n int, do func(ready func()) error) error {
	errs := make([]error, n+2)
	errs[n] = pool.Resize(0)
	var ready, done sync.WaitGroup
	ready.Add(n)
	for i := range n {
		done.Go(func() { errs[i] = do(ready.Done) })
	}
	ready.Wait()
	errs[n+1] = pool.Resize(size)
	done.Wait()
	return errors.Join(errs...)
}

func (c *comparison) takeTurn(pool *sema.Pool, inside time.Duration) error {
	permit, err := pool.Acquire(c.ctx)
	if err != nil {
		return err
	}
	time.Sleep(inside)
	return permit.Release()
}

func (c *comparison) ownHandles(pool *sema.Pool, path string, n int) error {
	return runQueued(pool, 4, n, func(ready func()) error {
		own, err := sema.OpenPool(path)
		if ready(); err != nil {
			return err
		}
		return errors.Join(c.takeTurn(own, 0), own.Close())
	})
}

func (c *comparison) fullPool(pool *sema.Pool, _ string, n int) error {
	return runQueued(pool, n, 2*n, func(ready func()) error {
		ready()
		return c.takeTurn(pool, 20*time.Millisecond)
	})
}

func holdAll(_ *sema.Pool, path string, n int) error {
	own, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	for ; n > 0 && err == nil; n-- {
		_, err = own.TryAcquire()
	}
	return errors.Join(err, own.Close())
}

func (c *comparison) idlePools() error {
	pools := make([]*sema.Pool, 500)
	for i := range pools {
		pool, err := sema.OpenOrCreatePool(filepath.Join(c.dir, "idle"+strconv.Itoa(i)), sema.PoolConfig{})
		if err != nil {
			return err
		}
		defer func() { _ = pool.Close() }() // It fails only the second time.
		if _, err := pool.TryAcquire(); err != nil {
			return err
		}
		pools[i] = pool
	}
	share, err := c.idleShare(len(pools), func(ctx context.Context, i int) error {
		_, err := pools[i].Acquire(ctx)
		return err
	})
	c.aim("an idle waiter on each of 500 pools, in %", "one core", share, 10)
	return err
}

func (c *comparison) crowds() error {
	costAmong := func(n int) measure {
		return func() (float64, error) { return c.postInCrowd(n) }
	}
	used, err := c.inRounds("posts in a crowd", costAmong(20000), costAmong(2000))
	if err == nil {
		c.aim("CPU of a post among waited-on semaphores: 20000", "2000", ratios(used[0], used[1]), 2)
	}
	return err
}

// postInCrowd returns the CPU time of a post and its wake-up, in a set of n semaphores that
// each have a waiter. Posts come in pairs, so the thread that listens for them all often misses one.
func (c *comparison) postInCrowd(n int) (cost float64, err error) {
	path := filepath.Join(c.dir, "crowd")
	set, err := sema.Create(path, sema.Config{Len: n})
	if err != nil {
		return 0, err
	}
	var waiters sync.WaitGroup
	defer waiters.Wait()
	defer func() { err = errors.Join(err, set.Close(), sema.Remove(path)) }()
	served := make(chan error, n+2)
	for i := range n {
		waiters.Go(func() {
			for err := error(nil); err == nil; served <- err {
				err = set.At(i).Wait(c.ctx)
			}
		})
	}
	next := 0
	postPair := func(func()) error {
		next = (next + 1) % (n / 2)
		if err := errors.Join(set.At(next).Post(), set.At(next+n/2).Post()); err != nil {
			return err
		}
		return errors.Join(<-served, <-served)
	}
	for range n / 2 { // After this, every waiter has started.
		if err := postPair(nil); err != nil {
			return 0, err
		}
	}
	runtime.GC()
	before := cpuTime()
	pairs, err := takeTurns(postPair, 0, c.options.Length)
	return float64(cpuTime()-before) / float64(2*pairs), err
}
