package kit

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

// ProbeFlags are the flags that the tool's probe command shares with a kit's.
type ProbeFlags struct {
	Emulated bool
	Timeout  time.Duration
}

// Declare adds the flags to flags.
func (f *ProbeFlags) Declare(flags *flag.FlagSet) {
	flags.BoolVar(&f.Emulated, "emulated", false, "say that an emulator is running the probes, in case that goes undetected")
	flags.DurationVar(&f.Timeout, "timeout", 0, "limit for each probe's run (default 10s; 30s in a kit; 1m through a runner)")
}

// probeCommand is what a kit runs when it is given no command.
func (k Kit) probeCommand() Command {
	declare := func(flags *flag.FlagSet) func(context.Context, Host, []string) error {
		var f ProbeFlags
		f.Declare(flags)
		return func(ctx context.Context, host Host, _ []string) error {
			all, err := k.probe(ctx, host.Console, f)
			if err != nil {
				return err
			}
			host.Printf("%s", probe.Encode(all))
			if probe.RanAndFailed(all) {
				return No("no back end works on this machine")
			}
			return nil
		}
	}
	return Command{Use: "probe", Short: `Probe this machine, and print a result for "semaconf import" (the default)`, Declare: declare}
}

// probe goes one back end at a time, as the machine's limits may be tiny.
func (k Kit) probe(ctx context.Context, console *text.Console, f ProbeFlags) (all []probe.Result, err error) {
	if f.Timeout < 0 {
		return nil, fmt.Errorf("--timeout %v is negative", f.Timeout)
	}
	commands, _, err := k.programs(ctx, "probe")
	if err != nil {
		return nil, err
	}
	for _, b := range port.Host().Backends() {
		r := probe.Result{Target: port.Host().String(), Kind: b.Kind, Via: b.Via}
		if i := slices.IndexFunc(k.Backends, func(built Backend) bool { return built.backend() == b }); i >= 0 {
			r.Runner, r.Link, r.Emulated = probe.Native, k.Backends[i].Link, f.Emulated
			r = probe.Job{Result: r, Command: commands[b], Timeout: cmp.Or(f.Timeout, 30*time.Second)}.Supervise(ctx)
		} else {
			r.Verdict, r.Step = probe.Skipped, "build"
			r.Detail, r.Remedy = "it is not in this kit", "build the kit with --cgo and a C compiler for the port"
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		console.Notef("%s", strings.TrimSuffix(r.Describe(func(s string) string { return s }), "\n"))
		all = append(all, r)
	}
	return all, nil
}
