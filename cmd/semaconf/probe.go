package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/scratch"
)

func probeCommand(a *app) *cobra.Command {
	var o probeOptions
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Run the probes, and print a verdict for each back end",
		Long: `Probe tries each back end, and gives it a verdict. The verdicts works,
unsupported and broken are conclusive: they are about the port. The verdicts
blocked and skipped mean that this machine could not tell.

Another port's probes run through --exec, go_$GOOS_$GOARCH_exec, qemu-user or
wine. Its C compiler comes from CC_FOR_$GOOS_$GOARCH or CC.

With --interop, or if the package has it, probe also checks on 64-bit Linux that
an External and the port's C library can share a semaphore.

The formats header, sh, make and cmake print the choice for a C program. The
probe is then in C, and needs no Go. It is built with CC, CPPFLAGS, CFLAGS,
LDFLAGS and LIBS, and the default target is that compiler's own.`,
		Example: `  semaconf probe
  semaconf probe --format header > semaphores.h
  CC=aarch64-linux-gnu-gcc semaconf probe --format sh --require sysv
  semaconf probe --target all --write
  semaconf probe --target freebsd/amd64 --exec './ssh-exec build.example' --json`,
		Args: func(cmd *cobra.Command, args []string) error {
			return cmp.Or(o.CheckWords(args), cobra.NoArgs(cmd, args))
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.probe(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Targets, "target", nil, config.TargetHelp+" (default: host)")
	o.DeclareKinds(flags)
	flags.StringVar(&o.Exec, "exec", "", "run each probe with `COMMAND`, as for go run -exec")
	shared := flag.NewFlagSet("probe", flag.ContinueOnError)
	o.Declare(shared, "text", "10s, or 1m through a runner")
	flags.AddGoFlagSet(shared)
	flags.BoolVar(&o.Write, "write", false, "record conclusive results in semaconf.lock")
	flags.BoolVar(&o.Strict, "strict", false, "fail unless each target's back end gets a conclusive verdict")
	flags.StringVar(&o.Interop, "interop", "", "also check External against the C library, unless the `MODE` is libc or false")
	flags.Lookup("interop").NoOptDefVal = config.InteropDefault
	return a.withOut(cmd, func() bool { return o.Write })
}

// probeOptions are the flags of "probe", as typed.
type probeOptions struct {
	config.Flags
	kit.ProbeFlags
	Exec  string
	Write bool
}

// probe probes the targets, and records the results if asked.
func (a *app) probe(ctx context.Context, o probeOptions) error {
	s, err := config.LoadSettings(a.dir)
	if err != nil {
		return err
	}
	l, err := config.LoadLock(a.dir)
	if err == nil {
		s.Flags.Permits, s.Flags.Interop = l.Flags.Permits, l.Flags.Interop
		err = l.CheckRevision(a.dir)
	}
	if err != nil && o.Write {
		return err // It is better to hear this before the probes than after.
	}
	format, err := o.Format()
	if err != nil {
		return err
	}
	if err := s.OverrideKinds(o.Flags); err != nil {
		return err
	}
	opts := scratch.ProbeOptions{Run: probe.Run{Emulated: o.Emulated, Timeout: o.Timeout}, Permits: s.Permits()}
	if opts.Exec, err = probe.SplitCommand(o.Exec); err != nil {
		return fmt.Errorf("--exec: %w", err)
	}
	if cformat.Is(format) {
		return a.probeForC(ctx, o, format, opts)
	}
	targets, err := targetsOr([]port.Port{port.Host()}, s, o.Targets)
	if err != nil {
		return err
	}
	asked := slices.Clone(targets)
	targets = slices.DeleteFunc(targets, func(p port.Port) bool {
		skip := len(targets) > 1 && !opts.CanTry(p)
		if skip {
			a.Warnf("passing over %s, which is new to Go; probe it by itself, with --exec", p)
		}
		return skip
	})
	direct, err := a.interopPorts(o, s, targets)
	if err != nil {
		return err
	}
	byPort, err := a.probeAll(ctx, targets, opts)
	if err != nil {
		return err
	}
	if err = a.deliver(ctx, byPort, format, o.Write); err != nil && !kit.IsNo(err) {
		return err
	}
	if err == nil && o.Require != "" {
		err = requireKind(s, asked, slices.Concat(byPort...))
	}
	if err == nil && o.Strict {
		err = a.requireAnswers(o.Flags, asked, slices.Concat(byPort...))
	}
	return errors.Join(err, a.checkInterop(ctx, direct, opts, format))
}

// deliver prints the results, records them if write is set, and fails if a port has no back end that works.
func (a *app) deliver(ctx context.Context, byPort [][]probe.Result, format string, write bool) error {
	all := slices.Concat(byPort...)
	switch format {
	case "json":
		a.Printf("%s", probe.Encode(all))
	case "text":
		a.printResults(byPort)
	}
	if write {
		if err := a.record(ctx, all); err != nil {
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

func (a *app) record(ctx context.Context, results []probe.Result) error {
	return a.updateLock(ctx, func(l *config.Lock) error {
		for _, r := range results {
			l.Record(r)
		}
		return nil
	})
}

// requireKind fails unless the kind that --require names was seen to work on each target.
func requireKind(s *config.Settings, targets []port.Port, results []probe.Result) error {
	lacking := slices.DeleteFunc(slices.Clone(targets), func(p port.Port) bool {
		return slices.ContainsFunc(results, func(r probe.Result) bool {
			return r.Target == p.String() && r.Kind == s.Flags.Require && r.Verdict == probe.Works
		})
	})
	if len(lacking) > 0 {
		return kit.No("--require %s, but no probe of it passed on %s", s.Flags.Require, port.List(lacking, s.Ports))
	}
	return nil
}

// requireAnswers fails unless the results settle each target's back end: the one
// that the plan would choose with them must have a conclusive verdict among them.
func (a *app) requireAnswers(f config.Flags, targets []port.Port, results []probe.Result) error {
	s, l, err := a.loadWithKinds(f)
	if err != nil {
		return err
	}
	var fresh config.Lock
	for _, r := range results {
		l.Record(r)
		fresh.Record(r)
	}
	var open []port.Port
	for _, p := range targets {
		planned := config.Choose(p, s, l).Backend
		if _, answered := fresh.Find(p, planned); !answered && planned.Kind != port.None {
			open = append(open, p)
		}
	}
	if len(open) > 0 {
		return kit.No("--strict, but there is no conclusive answer for %s", port.List(open, s.Ports))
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
