//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	sema "github.com/semaconf/semaconf/generated"
	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratch"
)

const glibc = "glibc from C"

var semaphoreAims = map[string]float64{"uncontended": 1.05, "ping-pong": 0.25, "ping-pong-one-core": 1.55, "ring": 1.4}

func (c *comparison) semaphores() error {
	peer := filepath.Join(c.dir, "sem_t")
	if _, err := c.command(".", nil, "gcc", "-O2", "-pthread", "-o", peer, "bench/peers/sem_t.c"); err != nil {
		return err
	}
	workloads := append(bench.Workloads(c.options.Procs),
		bench.Workload{Name: "ping-pong-one-core", Worker: "ring", Procs: 2, Prefix: []string{"taskset", "-c", firstCPU()}, About: "The same two processes, pinned to one core."},
		bench.Workload{Name: "ring", Worker: "ring", Procs: 20, About: "One token goes round a ring of processes."},
	)
	probed, err := scratch.Probe(c.ctx, port.Host(), scratch.ProbeOptions{})
	if err != nil {
		return err
	}
	commands, done, err := scratch.HostPrograms(c.ctx, "workload")
	if err != nil {
		return err
	}
	defer done()
	contestants := append([]bench.Contestant{{Name: glibc, Command: []string{peer}}}, bench.Working(probed, commands)...)
	if len(contestants) < 2 {
		return errors.New("no back end works on this machine")
	} else if c.quick {
		contestants = contestants[:2]
	}
	report, err := bench.Run(c.ctx, c.console, contestants, workloads, c.options)
	for _, t := range report.Tables {
		if failure := t.Rows[0].Error + t.Rows[1].Error; failure != "" {
			return errors.New(failure)
		}
		if aim, ok := semaphoreAims[t.Name]; ok {
			c.aim(t.Name+", "+t.Rows[1].Name, glibc, t.Rows[1].TimeRatio, aim)
		}
	}
	fmt.Fprintf(&c.details, "\n## Semaphores\n\n%s", report.Format("markdown"))
	if err != nil || c.quick {
		return err
	}
	return c.idleWaiter()
}

func firstCPU() string {
	var allowed unix.CPUSet
	cpu := 0
	for err := unix.SchedGetaffinity(0, &allowed); err == nil && !allowed.IsSet(cpu); {
		cpu++
	}
	return strconv.Itoa(cpu)
}

func (c *comparison) idleWaiter() error {
	const length = 10 * time.Second
	path := filepath.Join(c.dir, "idle")
	set, err := sema.Create(path, sema.Config{})
	if err != nil {
		return err
	}
	cpu := func() time.Duration {
		var u syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // It fails only for a bad argument.
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	ctx, cancel := context.WithTimeout(c.ctx, length)
	defer cancel()
	before := cpu()
	if err := set.At(0).Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("an idle wait returned %w", err)
	}
	fmt.Fprintf(&c.details, "\n### idle\n\nA process with one waiter (%s via %s) used %.3f%% of a core over %v.\n",
		sema.Kind, sema.Via, 100*float64(cpu()-before)/float64(length), length)
	return errors.Join(sema.Remove(path), set.Close())
}
