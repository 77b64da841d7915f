//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	sema "github.com/semaconf/semaconf/generated"
	"github.com/semaconf/semaconf/internal/bench"
)

// This file measures long sleeps: a Go waiter's share beside C programs, and how soon it can be cancelled.

func (c *comparison) besideC() error {
	worker, name := filepath.Join(c.dir, "worker"), fmt.Sprint("/semaconf-bench-", os.Getpid())
	if _, err := c.command(".", "gcc", "-O2", "-pthread", "-o", worker, "test/bench/peers/worker.c"); err != nil {
		return err
	}
	named, err := sema.CreateNamed(name, 0, 0)
	if err != nil {
		return err
	}
	defer func() { _, _ = named.Close(), sema.RemoveNamed(name) }() // Neither fails for what was just made.
	key := 1 + rand.Uint32N(1<<30)
	id, err := createSysV(key)
	if err != nil {
		return err
	}
	defer removeSysV(id)
	sysv, err := sema.OpenSysV(key, 1)
	if err != nil {
		return err
	}
	defer func() { _ = sysv.Close() }() // It fails only the second time.

	return errors.Join(
		c.longSleeps("a named External", named, worker, "named", name),
		c.longSleeps("a System V External", sysv, worker, "sysv", strconv.Itoa(id)),
		c.cancelsOnSysVSet())
}

func (c *comparison) longSleeps(what string, lock *sema.External, worker ...string) error {
	if err := c.cancels(what, func() (float64, error) { return timeToCancel(c.ctx, lock.Wait) }); err != nil {
		return err
	}
	if err := lock.Post(); err != nil {
		return err
	}
	for _, hold := range []time.Duration{5 * time.Millisecond, 20 * time.Millisecond, 50 * time.Millisecond} {
		work := fmt.Sprintf("a Go waiter's turns of %v on %s", hold, what)
		shares, err := c.inRounds(work, func() (float64, error) { return c.shareOfTurns(lock, hold, worker) })
		if err != nil {
			return err
		}
		c.aimAbove(work, "each of three C workers'", bench.Median(shares[0]), 0.8)
	}
	return nil
}

// aimAbove is aim, for a figure that should be high.
func (c *comparison) aimAbove(work, against string, figure bench.Interval, aim float64) {
	met := "yes"
	if figure.Median < aim {
		met = "no"
	}
	c.aims = append(c.aims, []string{work, against, fmt.Sprintf("%.2f", figure.Median), fmt.Sprintf("%.2f-%.2f", figure.Low, figure.High), fmt.Sprint(aim, " or more"), met})
}

// shareOfTurns returns this process's turns, against the mean of three workers'. It joins them
// last, and a round is a whole number of cycles, so that its two ends favour no one.
func (c *comparison) shareOfTurns(lock *sema.External, hold time.Duration, worker []string) (float64, error) {
	cycle := 4 * hold
	length := max(2, 4*c.options.Length/cycle) * cycle
	var workers children
	defer func() { workers.end() }()
	for range 3 {
		cmd := exec.CommandContext(c.ctx, worker[0], worker[1], worker[2], fmt.Sprint(hold.Seconds()), fmt.Sprint(length.Seconds()))
		cmd.Stderr = os.Stderr
		in, _ := cmd.StdinPipe() // If there is no pipe to be had, Start fails too.
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		workers = append(workers, child{cmd, in, bufio.NewReader(out)})
		if _, err := workers[len(workers)-1].out.ReadString('\n'); err != nil {
			return 0, err
		}
	}
	ctx, cancel := context.WithTimeout(c.ctx, length)
	defer cancel()
	var turns float64
	done := make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			time.Sleep(time.Millisecond) // The workers pause too, or with glibc each would take its own post.
			if err = lock.Wait(ctx); err == nil {
				turns++
				time.Sleep(hold)
				err = lock.Post()
			}
		}
		done <- err
	}()
	theirs, err := workers.sum()
	if ended := <-done; !errors.Is(ended, context.DeadlineExceeded) {
		return 0, ended
	}
	return turns / (theirs / 3), err
}

func (c *comparison) cancels(what string, once measure) error {
	times, err := c.inRounds("cancelling on "+what, once)
	if err == nil {
		c.aim("cancelling a wait on "+what+", in ms", "-", bench.Median(times[0]), 2)
	}
	return err
}

// timeToCancel returns the milliseconds that a wait takes to end, once it has had time to fall asleep.
func timeToCancel(ctx context.Context, wait func(context.Context) error) (float64, error) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() { done <- wait(ctx) }()
	time.Sleep(5*time.Millisecond + rand.N(25*time.Millisecond)) // A waiter that looks now and then is met at any point.
	began := time.Now()
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		return 0, fmt.Errorf("a cancelled wait returned %w", err)
	}
	return time.Since(began).Seconds() * 1000, nil
}

func (c *comparison) cancelsOnSysVSet() error {
	defer func() { c.self = "" }()
	if err := c.buildChildren("sysv", "--prefer=sysv"); err != nil {
		return err
	}
	return c.cancels("a System V set", c.total(1, "set-cancel", filepath.Join(c.dir, "cancelled"), 0))
}

// cancelOnSet is a role that makes a set, and prints the time to cancel a wait on it.
func cancelOnSet(ctx context.Context, path string, _ time.Duration) error {
	set, err := sema.Create(path, sema.Config{})
	if err != nil {
		return err
	}
	awaitStart()
	ms, err := timeToCancel(ctx, set.At(0).Wait)
	if err = errors.Join(err, sema.Remove(path), set.Close()); err == nil {
		fmt.Println(ms)
	}
	return err
}

// createSysV makes a set of two semaphores, and returns its ID.
func createSysV(key uint32) (int, error) {
	id, _, errno := unix.Syscall(unix.SYS_SEMGET, uintptr(key), 2, unix.IPC_CREAT|unix.IPC_EXCL|0o600)
	if errno != 0 {
		return 0, os.NewSyscallError("semget", errno)
	}
	return int(id), nil
}

func removeSysV(id int) {
	_, _, _ = unix.Syscall(unix.SYS_SEMCTL, uintptr(id), 0, unix.IPC_RMID) // It does not fail for what was just made.
}
