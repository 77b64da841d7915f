//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	sema "github.com/semaconf/semaconf/generated"
	"github.com/semaconf/semaconf/internal/bench"
)

// This file compares pools with a Go program that uses flock.

const flockPeer = "flock from Go"

// A turn takes a lock or a permit, calls inside, and lets go.
type turn func(inside func()) error

func openTurn(ctx context.Context, how, path string) (turn, error) {
	if how == "flock" {
		fd, err := syscall.Open(path+".flock", syscall.O_RDWR|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600)
		return func(inside func()) error {
			for errors.Is(syscall.Flock(fd, syscall.LOCK_EX), syscall.EINTR) {
				continue
			}
			inside()
			return syscall.Flock(fd, syscall.LOCK_UN)
		}, err
	}
	pool, err := sema.OpenPool(path)
	return func(inside func()) error {
		permit, err := pool.Acquire(ctx)
		if err != nil {
			return err
		}
		inside()
		return permit.Release()
	}, err
}

// takeTurns returns how many turns it had in the given time.
func takeTurns(t turn, inside, length time.Duration) (n int, err error) {
	work := func() {
		for began := time.Now(); time.Since(began) < inside; {
			continue
		}
	}
	batch := 1
	if inside == 0 {
		work, batch = func() {}, 100
	}
	for began := time.Now(); err == nil && time.Since(began) < length; n += batch {
		for range batch {
			err = errors.Join(err, t(work))
		}
	}
	return n, err
}

func contend(ctx context.Context, how, path string, length time.Duration) error {
	t, err := openTurn(ctx, how, path)
	if err != nil {
		return err
	}
	awaitStart()
	n, err := takeTurns(t, 100*time.Microsecond, length)
	fmt.Println(n)
	return err
}

// holdEveryOther takes one permit for each line of input. Two such processes
// take turns, so that the kernel cannot join their locks into one.
func holdEveryOther(_ context.Context, path string, _ time.Duration) error {
	pool, err := sema.OpenPool(path)
	fmt.Println("ready")
	for in := bufio.NewScanner(os.Stdin); err == nil && in.Scan(); fmt.Println(0) {
		_, err = pool.TryAcquire()
	}
	return err
}

func (c *comparison) pools() error {
	one, big := filepath.Join(c.dir, "one"), filepath.Join(c.dir, "big")
	for path, size := range map[string]int{one: 1, big: 1000} {
		pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{Size: size})
		if err != nil {
			return err
		}
		defer func() { _, _ = pool.Close(), sema.RemovePool(path) }() // The folder is removed anyway.
	}
	holders, err := c.startChildren(2, "pool-hold", big, 0)
	defer holders.end()
	for i := 0; i < 999 && err == nil; i++ {
		_, err = holders[i%2 : i%2+1].run()
	}
	var alone []measure
	for _, open := range [][2]string{{"flock", one}, {"pool", one}, {"pool", big}} {
		t, openErr := openTurn(c.ctx, open[0], open[1])
		err = errors.Join(err, openErr)
		alone = append(alone, c.timePerTurn(t))
	}
	if err != nil {
		return err
	}
	var spreads []float64
	together := func(role string) measure {
		return func() (float64, error) {
			children, err := c.startChildren(8, role, one, 4*c.options.Length)
			defer children.end()
			if err != nil {
				return 0, err
			}
			turns, err := children.run()
			if err != nil {
				return 0, err
			}
			total := 0.0
			for _, n := range turns {
				total += n
			}
			if role == "pool-turns" {
				spreads = append(spreads, 100*(slices.Max(turns)-slices.Min(turns))/slices.Max(turns))
			}
			return float64(4*c.options.Length) / total, nil
		}
	}
	times, err := c.inRounds("pools", append(alone, together("flock-turns"), together("pool-turns"))...)
	if err != nil {
		return err
	}
	c.aim("uncontended Acquire and Release", flockPeer, ratios(times[1], times[0]), 2.5)
	c.aim("the same, with 999 of 1,000 held", "a pool of 1", ratios(times[2], times[1]), 10)
	c.aim("8 processes taking turns at 1 permit", flockPeer, ratios(times[4], times[3]), 1.5)
	c.aim("their most turns less their fewest, in %", "-", bench.Median(spreads), 10)
	return errors.Join(c.oneCall(), c.idlePool(one))
}

// oneCall opens a pool for each turn, as a program does that would otherwise open a lock file.
func (c *comparison) oneCall() error {
	path := filepath.Join(c.dir, "one-call")
	withFlock := func(inside func()) error {
		f, err := os.OpenFile(path+".flock", os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX)
		inside()
		return errors.Join(err, f.Close())
	}
	withPool := func(inside func()) error {
		permit, err := sema.Acquire(c.ctx, path, sema.PoolConfig{})
		inside()
		return errors.Join(err, permit.Release())
	}
	times, err := c.inRounds("one call", c.timePerTurn(withFlock), c.timePerTurn(withPool))
	if err == nil {
		c.aim("opening a pool, acquiring, releasing and closing", "opening, locking and closing a flock file", ratios(times[1], times[0]), 5)
	}
	return err
}

func (c *comparison) timePerTurn(t turn) measure {
	return func() (float64, error) {
		n, err := takeTurns(t, 0, c.options.Length)
		return float64(c.options.Length) / float64(n), err
	}
}

func (c *comparison) idlePool(path string) error {
	pool, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	if err := pool.Resize(0); err != nil {
		return err
	}
	share, err := c.idleShare(100, func(ctx context.Context, _ int) error {
		_, err := pool.Acquire(ctx)
		return err
	})
	c.aim("100 idle waiters for a permit, in %", "one core", share, 0.5)
	return errors.Join(err, pool.Close())
}
