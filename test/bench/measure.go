//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"github.com/semaconf/semaconf/internal/bench"
)

// A measure runs one round of some work, and returns its figure.
type measure func() (float64, error)

// inRounds has the measures take turns in each round, and returns the figures of each.
func (c *comparison) inRounds(what string, measures ...measure) ([][]float64, error) {
	figures := make([][]float64, len(measures))
	for round := range c.options.Rounds {
		c.console.Notef("%s: round %d of %d", what, round+1, c.options.Rounds)
		for turn := range measures {
			i := (turn + round) % len(measures)
			figure, err := measures[i]()
			if err != nil {
				return nil, err
			}
			figures[i] = append(figures[i], figure)
		}
	}
	return figures, nil
}

func ratios(a, b []float64) bench.Interval {
	var each []float64
	for i := range a {
		each = append(each, a[i]/b[i])
	}
	return bench.Median(each)
}

// cpuTime returns what this process has used, in nanoseconds.
func cpuTime() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // It fails only for a bad argument.
	return now.Nano()
}

// coreShare sleeps, and returns the percentage of a core that this process used meanwhile.
func coreShare(length time.Duration) float64 {
	before := cpuTime()
	time.Sleep(length)
	return 100 * float64(cpuTime()-before) / float64(length)
}

// idleShare starts n calls that never succeed, and returns the percentage of a core that they use.
func (c *comparison) idleShare(n int, wait func(ctx context.Context, i int) error) (bench.Interval, error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	done := make(chan error, n)
	for i := range n {
		go func() { done <- wait(ctx, i) }()
	}
	// With the usual length, each round spans one of the checks that waiters make every second.
	length := c.options.Length * 25 / 2
	time.Sleep(length)
	var shares []float64
	for range 6 {
		shares = append(shares, coreShare(length))
	}
	cancel()
	for range n {
		if err := <-done; !errors.Is(err, context.Canceled) {
			return bench.Interval{}, fmt.Errorf("an idle wait returned %w", err)
		}
	}
	return bench.Median(shares), nil
}

// A role is what this program does when it is started as a child.
// It prints a line when it is ready, and then a figure for each line of input.
type role func(ctx context.Context, path string, length time.Duration) error

// roles are run in child processes, with a path and a length of time.
var roles = map[string]role{
	"pool-turns":  func(ctx context.Context, path string, d time.Duration) error { return contend(ctx, "pool", path, d) },
	"flock-turns": func(ctx context.Context, path string, d time.Duration) error { return contend(ctx, "flock", path, d) },
	"pool-hold":   holdEveryOther,
	"hog":         hog,

	"pool-served":    withTaker(openPoolTaker, tellWhenServed),
	"pool-idle":      withTaker(openPoolTaker, waitIdly),
	"set-idle":       withTaker(openSetTaker(0), waitIdly),
	"pool-retries":   withTaker(openPoolTaker, retryInCrowd),
	"set-retries":    withTaker(openSetTaker(4), retryInCrowd),
	"external-alone": postThenWait("-pong", "-pong", 2000),
	"external-ping":  postThenWait("-ping", "-pong", 1),
	"set-cancel":     cancelOnSet,
	"remove-set":     removeSet,
}

func awaitStart() {
	fmt.Println("ready")
	bufio.NewScanner(os.Stdin).Scan()
}

type child struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

type children []child

// startChildren starts this program n times in a role, and waits until all are ready.
func (c *comparison) startChildren(n int, role, path string, length time.Duration) (all children, err error) {
	self, err := os.Executable()
	for ; n > 0 && err == nil; n-- {
		cmd := exec.CommandContext(c.ctx, cmp.Or(c.self, self), "-role", role, "-time", length.String(), path)
		cmd.Stderr = os.Stderr
		in, _ := cmd.StdinPipe() // If there is no pipe to be had, Start fails too.
		out, _ := cmd.StdoutPipe()
		if err = cmd.Start(); err == nil {
			all = append(all, child{cmd, in, bufio.NewReader(out)})
			_, err = all[len(all)-1].out.ReadString('\n')
		}
	}
	return all, err
}

// run tells every child to go, and returns their figures.
func (all children) run() ([]float64, error) {
	for _, c := range all {
		_, _ = fmt.Fprintln(c.in) // If the child is dead, the read below fails.
	}
	figures := make([]float64, len(all))
	for i, c := range all {
		if _, err := fmt.Fscanln(c.out, &figures[i]); err != nil {
			return nil, fmt.Errorf("%s gave no figure: %w", c.cmd, err)
		}
	}
	return figures, nil
}

func (all children) end() {
	for _, c := range all {
		_, _ = c.in.Close(), c.cmd.Wait() // It has given its figure, or printed its error.
	}
}
