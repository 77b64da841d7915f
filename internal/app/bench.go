package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/semaconf/semaconf/detect"
	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/results"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/settings"
	"github.com/semaconf/semaconf/internal/source"
)

// Bench compares the back ends that work on this machine.
func (a *App) Bench(ctx context.Context, o bench.Options, format string) error {
	format, err := settings.OneOf("--format", format, bench.Formats...)
	if err := errors.Join(err, o.Check()); err != nil {
		return err
	}
	return a.WithContestants(ctx, func(contestants []bench.Contestant) error {
		return bench.Show(ctx, a.Console, contestants, o, format)
	})
}

// WithContestants builds the workloads for each back end that works here, with
// the port's direct route to unnamed semaphores first, and passes them to fn.
func (a *App) WithContestants(ctx context.Context, fn func([]bench.Contestant) error) error {
	a.Console.Progress("probing and building the back ends")
	probed, err := detect.Probe(ctx, "host", detect.Options{})
	if err != nil {
		return err
	}
	for _, r := range probed {
		if r.Verdict != detect.Works {
			a.Console.Warnf("leaving out %s: %s (%s)", results.Backend(r), r.Verdict, r.Detail)
		}
	}
	module, err := scratch.Open(port.Host())
	if err != nil {
		return err
	}
	defer module.Close()
	commands := map[port.Backend][]string{}
	for _, program := range module.Programs(ctx, source.Workload) {
		if program.Err == nil {
			commands[program.Backend] = []string{program.Path}
		}
	}
	contestants := bench.Working(probed, func(b port.Backend) []string { return commands[b] })
	if len(contestants) == 0 {
		return cmp.Or(ctx.Err(), no("no back end works on this machine"))
	}
	return fn(contestants)
}
