//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	sema "github.com/semaconf/semaconf/generated"
	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/source"
)

// This file measures pools as a build machine uses them. The parent only sets
// the scene. Its children, which do the work, are built with each kind of output.

func (c *comparison) jobs() error {
	for _, b := range []struct{ name, flags string }{
		{name: "default"},
		{name: "sysv", flags: "--prefer=sysv"},
		{name: "polling"},
	} {
		if err := c.buildChildren(b.name, b.flags); err != nil {
			return err
		}
		parts := []func(string) error{c.handOver, c.longQueue, c.idleProcesses, c.retries, c.commands, c.gaps, c.manyHolders}
		if b.name == "polling" {
			parts = parts[:1]
		}
		for _, part := range parts {
			if err := part(b.name); err != nil {
				return err
			}
		}
	}
	c.self = ""
	return nil
}

// pollingPools takes the place of the file that gives pools their futex.
const pollingPools = `package sema

import "github.com/semaconf/semaconf/generated/internal/wait"

var semPoolFutex wait.Futex
`

// buildChildren builds this program and examples/limit over a package that is generated with the given flags.
func (c *comparison) buildChildren(name, flags string) error {
	dir := filepath.Join(c.dir, name)
	out := filepath.Join(dir, "generated")
	if err := errors.Join(os.MkdirAll(out, 0o777), os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module "+source.Module+"\ngo 1.21\n"), 0o666)); err != nil {
		return err
	}
	if _, err := c.command(".", "sh", "-c", `go run ./cmd/semaconf generate --no-probe --target host --package sema --permits --interop --out "$0" `+flags, out); err != nil {
		return err
	}
	generated, err := filepath.Abs("generated")
	if name == "polling" {
		err = errors.Join(err, os.WriteFile(filepath.Join(out, "sema_pool_futex.go"), []byte(pollingPools), 0o666))
	}
	replace := map[string]string{}
	shipped, _ := filepath.Glob(filepath.Join(generated, "*.go"))
	for _, file := range shipped {
		replace[file] = "" // This hides the file.
	}
	var made []string // Cgo runs in its package's folder, which an overlay does not provide.
	defer func() {
		for _, folder := range slices.Backward(made) {
			_ = os.Remove(folder) // An empty folder that stays does no harm.
		}
	}()
	err = errors.Join(err, filepath.WalkDir(out, func(file string, entry fs.DirEntry, err error) error {
		if place := generated + strings.TrimPrefix(file, out); err == nil && !entry.IsDir() {
			replace[place] = file
		} else if err == nil && os.Mkdir(place, 0o777) == nil {
			made = append(made, place)
		}
		return err
	}))
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o666)); err != nil {
		return err
	}
	c.self = filepath.Join(dir, "bench")
	_, err = c.command(".", "go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir, "./test/bench", "./examples/limit")
	return err
}

// withPool calls do with a new pool, and removes it afterwards.
func (c *comparison) withPool(size int, do func(pool *sema.Pool, path string) error) error {
	path := filepath.Join(c.dir, "jobs")
	pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{Size: size})
	if err != nil {
		return err
	}
	return errors.Join(do(pool, path), pool.Close(), sema.RemovePool(path))
}

// withSet calls do with the path for a set that children make, and has a child remove it afterwards.
func (c *comparison) withSet(do func(path string) error) error {
	path := filepath.Join(c.dir, "jobs-set")
	err := do(path)
	remover, removeErr := c.startChildren(1, "remove-set", path, 0)
	remover.end()
	return errors.Join(err, removeErr)
}

// timeToServe returns the milliseconds from calling free until the waiter has a permit.
func timeToServe(waiter child, after time.Duration, free func() error) (float64, error) {
	_, _ = fmt.Fprintln(waiter.in) // If the child is dead, the read below fails.
	time.Sleep(after)
	freed := time.Now()
	err := free()
	var served int64
	if err == nil {
		_, err = fmt.Fscanln(waiter.out, &served)
	}
	return float64(served-freed.UnixMicro()) / 1000, err
}

// The waiter reaches the pool by a link in another folder, so it shares nothing but the file.
func (c *comparison) handOver(build string) error {
	return c.withPool(1, func(pool *sema.Pool, path string) error {
		link := filepath.Join(c.dir, build, "link")
		if err := os.Link(path, link); err != nil {
			return err
		}
		waiter, err := c.startChildren(1, "pool-served", link, 0)
		defer waiter.end()
		if err != nil {
			return err
		}
		after := c.options.Length
		times, err := c.inRounds("hand-over", func() (float64, error) {
			permit, err := pool.Acquire(c.ctx)
			if err != nil {
				return 0, err
			}
			after += 1700 * time.Microsecond // Releases must not keep time with a poller.
			return timeToServe(waiter[0], after, permit.Release)
		})
		aim := 1.0
		if build == "polling" {
			aim = 10
		}
		if err == nil {
			c.aim("a hand-over with only the file shared, in ms, "+build, "-", bench.Median(times[0]), aim)
		}
		return err
	})
}

// total returns a measure that starts n children, and adds up their figures.
func (c *comparison) total(n int, role, path string, length time.Duration) measure {
	return func() (float64, error) {
		children, err := c.startChildren(n, role, path, length)
		defer children.end()
		if err != nil {
			return 0, err
		}
		return children.sum()
	}
}

func (all children) sum() (total float64, err error) {
	figures, err := all.run()
	for _, figure := range figures {
		total += figure
	}
	return total, err
}

func (c *comparison) longQueue(build string) error {
	return c.withPool(1, func(_ *sema.Pool, path string) error {
		length := 6 * c.options.Length
		turns, err := c.inRounds("150 processes", c.total(150, "flock-turns", path, length), c.total(150, "pool-turns", path, length))
		if err == nil {
			c.aim("150 processes taking turns at 1 permit, "+build, flockPeer, ratios(turns[0], turns[1]), 2.5)
		}
		return err
	})
}

func (c *comparison) idleProcesses(build string) error {
	return c.withSet(func(setPath string) error {
		return c.withPool(1, func(pool *sema.Pool, path string) error {
			length := c.options.Length * 25 / 2 // With the usual length, this is a second.
			if err := pool.Resize(0); err != nil {
				return err
			}
			onPool, poolErr := c.startChildren(100, "pool-idle", path, length)
			defer onPool.end()
			onSet, setErr := c.startChildren(100, "set-idle", setPath, length)
			defer onSet.end()
			if err := errors.Join(poolErr, setErr); err != nil {
				return err
			}
			shares, err := c.inRounds("idle processes", onPool.sum, onSet.sum)
			if err == nil {
				c.aim("CPU of 100 idle waiting processes, "+build, "100 on a Semaphore", ratios(shares[0], shares[1]), 2)
			}
			return err
		})
	})
}

func (c *comparison) retries(build string) error {
	return c.withSet(func(setPath string) error {
		return c.withPool(4, func(_ *sema.Pool, path string) error {
			length := 12 * c.options.Length
			turns, err := c.inRounds("retries", c.total(4, "set-retries", setPath, length), c.total(4, "pool-retries", path, length))
			if err == nil {
				c.aim("time for a turn, 20,000 goroutines retrying on 100 ms deadlines, "+build, "a Semaphore", ratios(turns[0], turns[1]), 4)
			}
			return err
		})
	})
}

// Eight commands are started at a time, and one runs, as that is all that flock can do.
func (c *comparison) commands(build string) error {
	return c.withPool(1, func(_ *sema.Pool, path string) error {
		through := func(wrapper string) measure {
			return func() (float64, error) {
				began := time.Now()
				_, err := c.command(".", "sh", "-c", "seq 100 | xargs -P 8 -I {} "+wrapper+" sleep 0.01", filepath.Join(c.dir, build, "limit"), path)
				return time.Since(began).Seconds(), err
			}
		}
		times, err := c.inRounds("commands", through(`"$0" "$1" --`), through(`flock "$1.flock"`))
		if err == nil {
			c.aim("100 commands of 10 ms through limit, 8 at a time, "+build, "flock(1)", ratios(times[0], times[1]), 1.2)
		}
		return err
	})
}

// Each job prints the time as it begins and as it ends, so the gap includes the start of a shell.
func (c *comparison) gaps(build string) error {
	const queued = 6
	return c.withPool(1, func(_ *sema.Pool, path string) error {
		through := func(wrapper string) measure {
			return func() (float64, error) {
				script := fmt.Sprintf(`for i in $(seq %d); do %s bash -c 'echo $EPOCHREALTIME; sleep 0.15; echo $EPOCHREALTIME' & done; wait`, queued, wrapper)
				out, err := exec.CommandContext(c.ctx, "env", "LC_ALL=C", "sh", "-c", script, filepath.Join(c.dir, build, "limit"), path).Output()
				stamps := strings.Fields(string(out))
				if len(stamps) != 2*queued {
					return 0, errors.Join(err, fmt.Errorf("the jobs printed %q", out))
				}
				var gaps []float64
				for i := 2; i < len(stamps); i += 2 {
					ended, endErr := strconv.ParseFloat(stamps[i-1], 64)
					began, beginErr := strconv.ParseFloat(stamps[i], 64)
					gaps, err = append(gaps, began-ended), errors.Join(err, endErr, beginErr)
				}
				return bench.Median(gaps).Median, err
			}
		}
		gaps, err := c.inRounds("gaps", through(`"$0" "$1" --`), through(`flock "$1.flock"`))
		if err == nil {
			c.aim("the gap between queued jobs of 150 ms under limit, "+build, "flock(1)", ratios(gaps[0], gaps[1]), 1.5)
		}
		return err
	})
}

// The holders take permits in turn, so that the kernel cannot join their locks.
func (c *comparison) manyHolders(build string) error {
	for _, size := range []int{1000, 4000} {
		err := c.withPool(size, func(_ *sema.Pool, path string) error {
			holders, err := c.startChildren(50, "pool-hold", path, 0)
			defer holders.end()
			for i := 0; i < size && err == nil; i++ {
				_, err = holders[i%50 : i%50+1].run()
			}
			if err != nil {
				return err
			}
			waiter, err := c.startChildren(1, "pool-idle", path, c.options.Length*25)
			var shares []float64
			for len(shares) < 6 && err == nil {
				var share float64
				share, err = waiter.sum()
				shares = append(shares, share)
			}
			waiter.end()
			if err != nil {
				return err
			}
			c.aim(fmt.Sprintf("one waiter beside %d separately held permits, in %%, %s", size, build), "one core", bench.Median(shares), 10)
			return c.deadHolder(path, size, holders, build)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// In each round a holder is killed, and the others then take over its permits.
func (c *comparison) deadHolder(path string, size int, holders children, build string) error {
	waiter, err := c.startChildren(1, "pool-served", path, 0)
	defer waiter.end()
	var times []float64
	for len(times) < 6 && err == nil {
		var took float64
		took, err = timeToServe(waiter[0], c.options.Length*time.Duration(8+len(times)), holders[0].cmd.Process.Kill)
		times, holders = append(times, took), holders[1:]
		for i := 0; i < size/50 && err == nil; i++ {
			_, err = holders[len(holders)-1:].run()
		}
	}
	if err == nil {
		c.aim(fmt.Sprintf("a dead holder's permit among %d, in ms, %s", size, build), "-", bench.Median(times), float64(size*size)/4000)
	}
	return err
}
