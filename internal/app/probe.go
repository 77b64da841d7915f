package app

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/semaconf/semaconf/detect"
	"github.com/semaconf/semaconf/internal/lock"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/results"
	"github.com/semaconf/semaconf/internal/runner"
	"github.com/semaconf/semaconf/internal/settings"
	"github.com/semaconf/semaconf/internal/text"
)

// ProbeOptions are the flags of "probe", as typed.
type ProbeOptions struct {
	Targets  []string
	Exec     string
	Emulated bool
	Timeout  time.Duration
	Write    bool
	JSON     bool
}

// Probe probes the targets, and records the results if asked.
func (a *App) Probe(ctx context.Context, o ProbeOptions) error {
	s, err := settings.Load(a.Dir)
	if err != nil {
		return err
	}
	if _, err := lock.Load(a.Dir); o.Write && err != nil {
		return err // before the probes, not after
	}
	targets := []port.Port{port.Host()}
	if len(o.Targets) > 0 {
		if targets, err = ports(s, o.Targets...); err != nil {
			return fmt.Errorf("--target: %w", err)
		}
	}
	opts := detect.Options{Emulated: o.Emulated, Timeout: o.Timeout}
	if opts.Exec, err = runner.Split(o.Exec); err != nil {
		return fmt.Errorf("--exec: %w", err)
	}
	targets = slices.DeleteFunc(targets, func(p port.Port) bool {
		skip := !p.IsKnown() && len(opts.Exec) == 0 && len(targets) > 1
		if skip {
			a.Console.Warnf("passing over %s, which is new to Go; probe it by itself, with --exec", p)
		}
		return skip
	})
	byPort, err := a.probeAll(ctx, targets, opts)
	if err != nil {
		return err
	}
	all := slices.Concat(byPort...)
	if o.JSON {
		a.Console.Printf("%s", results.Encode(all))
	} else {
		a.printResults(byPort)
	}
	if o.Write {
		err := a.updateLock(ctx, func(l *lock.Lock) error {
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
		if results.RanAndFailed(ofOnePort) {
			failed = append(failed, ofOnePort[0].Target)
		}
	}
	if len(failed) > 0 {
		return no("no back end works on %s", strings.Join(failed, ", "))
	}
	return nil
}

func (a *App) probeAll(ctx context.Context, targets []port.Port, opts detect.Options) ([][]detect.Result, error) {
	byPort := make([][]detect.Result, len(targets))
	var done atomic.Int32
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(2, runtime.GOMAXPROCS(0)/2)) // each build is parallel too
	for i, p := range targets {
		group.Go(func() (err error) {
			a.Console.Status("[%d/%d] probing %s", done.Load(), len(targets), p)
			if byPort[i], err = detect.Probe(ctx, p.String(), opts); err != nil {
				return err
			}
			if n := done.Add(1); len(targets) > 1 && hasRunner(byPort[i]) {
				a.Console.Progress("[%d/%d] probed %s", n, len(targets), p)
			}
			return nil
		})
	}
	return byPort, group.Wait()
}

func hasRunner(ofOnePort []detect.Result) bool { return ofOnePort[0].Runner != "" }

// printResults gives one port in full. For several it gives what went wrong,
// what was skipped and why, and a grid.
func (a *App) printResults(byPort [][]detect.Result) {
	var noRunner, noCompiler []string
	for _, ofOnePort := range byPort {
		for _, r := range ofOnePort {
			switch several := len(byPort) > 1; {
			case several && (r.Verdict == detect.Works || r.Kind == port.None):
			case several && r.Runner == "":
				noRunner = append(noRunner, r.Target)
			case several && r.Step == "build" && strings.Contains(r.Detail, "nor CC is set"):
				noCompiler = append(noCompiler, r.Target)
			default:
				a.Console.Printf("%s", results.Describe(r, a.Console.Paint))
				if r.Costs != nil {
					a.Console.Printf("    %s\n", r.Costs)
				}
			}
		}
	}
	if len(byPort) <= 1 {
		return
	}
	if n := len(slices.Compact(noRunner)); n > 0 {
		a.Console.Printf("%s", text.Wrap("", fmt.Sprintf("Skipped %s that nothing here can run: name a runner with --exec, or use `semaconf kit`.", text.Count(n, "port"))))
	}
	if n := len(slices.Compact(noCompiler)); n > 0 {
		a.Console.Printf("%s", text.Wrap("", fmt.Sprintf("Skipped libc on %s with no C compiler: name one in CC_FOR_$GOOS_$GOARCH.", text.Count(n, "port"))))
	}
	a.Console.Printf("\n%s", a.grid(byPort))
}

// grid has a column for each kind, and one more where it also has a libc route.
func (a *App) grid(byPort [][]detect.Result) string {
	var columns []port.Backend
	rows := [][]string{{"PORT"}}
	for _, b := range port.AllBackends {
		if slices.ContainsFunc(slices.Concat(byPort...), func(r detect.Result) bool { return results.Backend(r) == b }) {
			columns, rows[0] = append(columns, b), append(rows[0], b.Kind+"/"+b.Via)
		}
	}
	rows[0] = append(rows[0], "RUNNER")
	for _, ofOnePort := range byPort {
		row, how := append([]string{ofOnePort[0].Target}, slices.Repeat([]string{"-"}, len(columns))...), "-"
		for _, r := range ofOnePort {
			if i := slices.Index(columns, results.Backend(r)); i >= 0 {
				row[1+i] = a.Console.Paint(string(r.Verdict))
			}
			if r.Verdict != detect.Skipped {
				if how = r.Runner; r.Emulated {
					how += " (" + a.Console.Paint("emulated") + ")"
				}
			}
		}
		rows = append(rows, append(row, how))
	}
	return text.Columns(rows)
}
