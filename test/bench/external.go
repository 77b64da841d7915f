//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	sema "github.com/semaconf/semaconf/generated"
)

// This file measures Externals: the direct route against cgo, and Go against C.

func (c *comparison) externals() error {
	peer, name := filepath.Join(c.dir, "pong"), fmt.Sprint("/semaconf-bench-", os.Getpid())
	if _, err := c.command(".", "gcc", "-O2", "-pthread", "-o", peer, "test/bench/peers/pong.c"); err != nil {
		return err
	}
	for _, suffix := range []string{"-ping", "-pong"} {
		sem, err := sema.CreateNamed(name+suffix, 0, 0)
		if err != nil {
			return err
		}
		defer func() { _, _ = sem.Close(), sema.RemoveNamed(name+suffix) }() // Neither fails for what was just made.
	}
	if err := c.buildChildren("libc", "--interop=libc"); err != nil {
		return err
	}
	withCgo := c.self
	as := func(build, role string) measure {
		return func() (float64, error) {
			c.self = build
			defer func() { c.self = "" }()
			return c.total(1, role, name, c.options.Length)()
		}
	}
	pairs, err := c.inRounds("a sem_t", as(withCgo, "external-alone"), as("", "external-alone"))
	if err != nil {
		return err
	}
	c.aim("uncontended Wait and Post on a sem_t", "the same through cgo", ratios(pairs[0], pairs[1]), 0.2)

	answerer := exec.CommandContext(c.ctx, peer, name)
	if err := answerer.Start(); err != nil {
		return err
	}
	defer func() { _, _ = answerer.Process.Kill(), answerer.Wait() }() // It never ends by itself.
	fromC := func() (float64, error) {
		out, err := exec.CommandContext(c.ctx, peer, name, fmt.Sprint(c.options.Length.Seconds())).Output()
		if err != nil {
			return 0, err
		}
		return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	}
	trips, err := c.inRounds("Go and C", fromC, as("", "external-ping"))
	if err != nil {
		return err
	}
	c.aim("ping-pong between Go and C", "C and C", ratios(trips[0], trips[1]), 1.2)
	return c.besideC()
}

// postThenWait returns a role that posts to one semaphore and waits on another, or
// on the same. It does so in batches, and prints how many times it did.
func postThenWait(postSuffix, waitSuffix string, batch int) role {
	return func(ctx context.Context, name string, length time.Duration) error {
		out, outErr := sema.OpenNamed(name + postSuffix)
		in, inErr := sema.OpenNamed(name + waitSuffix)
		if err := errors.Join(outErr, inErr); err != nil {
			return err
		}
		awaitStart()
		n := 0
		for began := time.Now(); time.Since(began) < length; n += batch {
			for range batch {
				if err := out.Post(); err != nil {
					return err
				}
				if err := in.Wait(ctx); err != nil {
					return err
				}
			}
		}
		fmt.Println(n)
		return nil
	}
}
