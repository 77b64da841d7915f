//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/text"
)

// cAPI measures the calls of sema.h against the bare calls that they make.
func (c *comparison) cAPI() error {
	rows := [][]string{{"Kind", "Work", "sema.h", "Bare calls"}}
	for _, kind := range []struct{ name, macro string }{
		{"unnamed", "USE_UNNAMED_POSIX_SEMAPHORES"},
		{"named", "USE_NAMED_POSIX_SEMAPHORES"},
		{"sysv", "USE_SYSV_SEMAPHORES"},
	} {
		program := filepath.Join(c.dir, "api-"+kind.name)
		if _, err := c.command(".", "gcc", "-O2", "-pthread", "-DSEMACONF_NO_CONFIG", "-D"+kind.macro, "-Itemplates/c",
			"-o", program, "test/bench/peers/api.c", "templates/c/sema_impl.c"); err != nil {
			return err
		}
		for _, work := range []struct {
			name, arg string
			aim       float64
		}{{"uncontended wait and post", "alone", 1.2}, {"ping-pong on one core", "ping-pong", 1.05}} {
			what := fmt.Sprintf("%s through sema.h, %s", work.name, kind.name)
			times, err := c.inRounds(what, c.timeTurn(program, "api", work.arg), c.timeTurn(program, "bare", work.arg))
			if err != nil {
				return err
			}
			c.aim(what, "the bare calls", ratios(times[0], times[1]), work.aim)
			rows = append(rows, []string{kind.name, work.name, bench.Duration(bench.Median(times[0]).Median), bench.Duration(bench.Median(times[1]).Median)})
		}
	}
	fmt.Fprintf(&c.details, "\n## The C API\n\n%s", text.MarkdownTable(rows))
	return nil
}

// timeTurn runs a build of peers/api.c, whose figure is the nanoseconds that a turn takes.
func (c *comparison) timeTurn(program, route, work string) measure {
	return func() (float64, error) {
		if err := c.ctx.Err(); err != nil {
			return 0, err
		}
		// A round is short, and is left to end so that it removes its set.
		cmd := exec.CommandContext(context.WithoutCancel(c.ctx), program, program+".sem", route, work, fmt.Sprint(c.options.Length.Seconds()))
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		if err != nil {
			return 0, fmt.Errorf("%s: %w", cmd, err)
		}
		return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	}
}
