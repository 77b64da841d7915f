package main

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/text"
)

func probeCommand(a *app) *cobra.Command {
	var o probeOptions
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Build and run the probes, and print a verdict for each back end",
		Long: `Probe gives each back end a verdict: works, unsupported or broken, which are
about the port; or blocked or skipped, which mean that it could not tell.

Another port's probes run through --exec, go_$GOOS_$GOARCH_exec, qemu-user or
wine. Its C compiler comes from CC_FOR_$GOOS_$GOARCH or CC.`,
		Example: `  semaconf probe
  semaconf probe --target all --write
  semaconf probe --target freebsd/amd64 --exec './ssh-exec build.example' --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.probe(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Targets, "target", nil, config.TargetHelp+" (default: host)")
	flags.StringVar(&o.Exec, "exec", "", "run each probe with `COMMAND`, as for go run -exec")
	shared := flag.NewFlagSet("probe", flag.ContinueOnError)
	o.Declare(shared)
	flags.AddGoFlagSet(shared)
	flags.BoolVar(&o.Write, "write", false, "record conclusive results in semaconf.lock")
	flags.BoolVar(&o.JSON, "json", false, "print JSON, which import also reads")
	return a.withOut(cmd)
}

// probeOptions are the flags of "probe", as typed.
type probeOptions struct {
	Targets []string
	Exec    string
	kit.ProbeFlags
	Write bool
	JSON  bool
}

// probe probes the targets, and records the results if asked.
func (a *app) probe(ctx context.Context, o probeOptions) error {
	s, err := config.LoadSettings(a.dir)
	if err != nil {
		return err
	}
	if _, err := config.LoadLock(a.dir); o.Write && err != nil {
		return err // It is better to hear this before the probes than after.
	}
	targets := []port.Port{port.Host()}
	if len(o.Targets) > 0 {
		if targets, err = ports(s, o.Targets...); err != nil {
			return fmt.Errorf("--target: %w", err)
		}
	}
	opts := scratch.ProbeOptions{Emulated: o.Emulated, Timeout: o.Timeout}
	if opts.Exec, err = probe.SplitCommand(o.Exec); err != nil {
		return fmt.Errorf("--exec: %w", err)
	}
	targets = slices.DeleteFunc(targets, func(p port.Port) bool {
		skip := !p.IsKnown() && len(opts.Exec) == 0 && len(targets) > 1
		if skip {
			a.Warnf("passing over %s, which is new to Go; probe it by itself, with --exec", p)
		}
		return skip
	})
	byPort, err := a.probeAll(ctx, targets, opts)
	if err != nil {
		return err
	}
	all := slices.Concat(byPort...)
	if o.JSON {
		a.Printf("%s", probe.Encode(all))
	} else {
		a.printResults(byPort)
	}
	if o.Write {
		err := a.updateLock(ctx, func(l *config.Lock) error {
			for _, r := range all {
				l.Record(r)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	var failed []string
	for _, ofOnePort := range byPort {
		if probe.RanAndFailed(ofOnePort) {
			failed = append(failed, ofOnePort[0].Target)
		}
	}
	if len(failed) > 0 {
		return kit.No("no back end works on %s", strings.Join(failed, ", "))
	}
	return nil
}

func (a *app) probeAll(ctx context.Context, targets []port.Port, opts scratch.ProbeOptions) ([][]probe.Result, error) {
	byPort := make([][]probe.Result, len(targets))
	var done atomic.Int32
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(2, runtime.GOMAXPROCS(0)/2)) // Each build uses several processors itself.
	for i, p := range targets {
		group.Go(func() (err error) {
			a.Status("[%d/%d] probing %s", done.Load(), len(targets), p)
			if byPort[i], err = scratch.Probe(ctx, p, opts); err != nil {
				return err
			}
			if n := done.Add(1); len(targets) > 1 && hasRunner(byPort[i]) {
				a.Progress("[%d/%d] probed %s", n, len(targets), p)
			}
			return nil
		})
	}
	return byPort, group.Wait()
}

func hasRunner(ofOnePort []probe.Result) bool { return ofOnePort[0].Runner != "" }

// printResults gives one port in full. For several it gives what went wrong,
// what was skipped and why, and a grid.
func (a *app) printResults(byPort [][]probe.Result) {
	var noRunner, noCompiler []string
	for _, ofOnePort := range byPort {
		for _, r := range ofOnePort {
			p, _ := port.Parse(r.Target)
			switch several := len(byPort) > 1; {
			case several && (r.Verdict == probe.Works || r.Kind == port.None):
			case several && r.Runner == "":
				noRunner = append(noRunner, r.Target)
			case several && r.Step == "build" && !scratch.ToolchainFor(p).MayHaveCC():
				noCompiler = append(noCompiler, r.Target)
			default:
				a.Printf("%s", r.Describe(a.Paint))
				if r.Costs != nil {
					a.Printf("    %s\n", r.Costs)
				}
			}
		}
	}
	if len(byPort) <= 1 {
		return
	}
	if n := len(slices.Compact(noRunner)); n > 0 {
		a.Printf("%s", text.Wrap("", fmt.Sprintf("Skipped %s that nothing here can run: name a runner with --exec, or use `semaconf kit`.", text.Count(n, "port"))))
	}
	if n := len(slices.Compact(noCompiler)); n > 0 {
		a.Printf("%s", text.Wrap("", fmt.Sprintf("Skipped libc on %s with no C compiler: name one in CC_FOR_$GOOS_$GOARCH.", text.Count(n, "port"))))
	}
	a.Printf("\n%s", a.grid(byPort))
}

// grid has a row for each port and a column for each back end.
func (a *app) grid(byPort [][]probe.Result) string {
	var columns []port.Backend
	rows := [][]string{{"PORT"}}
	for _, b := range port.AllBackends {
		if slices.ContainsFunc(slices.Concat(byPort...), func(r probe.Result) bool { return r.Backend() == b }) {
			columns, rows[0] = append(columns, b), append(rows[0], b.Kind+"/"+b.Via)
		}
	}
	rows[0] = append(rows[0], "RUNNER")
	for _, ofOnePort := range byPort {
		row, how := append([]string{ofOnePort[0].Target}, slices.Repeat([]string{"-"}, len(columns))...), "-"
		for _, r := range ofOnePort {
			if i := slices.Index(columns, r.Backend()); i >= 0 {
				row[1+i] = a.Paint(string(r.Verdict))
			}
			if r.Verdict != probe.Skipped {
				if how = r.Runner; r.Emulated {
					how += " (" + a.Paint("emulated") + ")"
				}
			}
		}
		rows = append(rows, append(row, how))
	}
	return text.Columns(rows)
}
