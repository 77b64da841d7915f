package kit

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/semaconf/semaconf/detect"
	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/doctor"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/results"
	"github.com/semaconf/semaconf/internal/text"
)

const defaultTimeout = 30 * time.Second

func (k Kit) probe(ctx context.Context, flags *flag.FlagSet, args []string) error {
	emulated := flags.Bool("emulated", false, "say that this is not a real machine of the port, in case that goes undetected")
	timeout := flags.Duration("timeout", defaultTimeout, "limit for each probe")
	if err := parse(flags, args); err != nil {
		return err
	}
	if *timeout <= 0 {
		return fmt.Errorf("--timeout %v is not positive", *timeout)
	}
	all, err := k.probeAll(ctx, *timeout, *emulated)
	if err != nil {
		return err
	}
	k.console.Printf("%s", results.Encode(all))
	if results.RanAndFailed(all) {
		k.console.Notef("No back end works on this machine.")
		return errNo
	}
	return nil
}

// probeAll goes one back end at a time, as the machine's limits may be tiny.
func (k Kit) probeAll(ctx context.Context, timeout time.Duration, emulated bool) (all []detect.Result, err error) {
	self, err := k.Self()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program's own file, to run it again: %w", err)
	}
	for _, backend := range port.Host().Backends() {
		r := detect.Result{Target: port.Host().String(), Kind: backend.Kind, Via: backend.Via}
		if b, ok := k.find(backend); ok {
			r.Runner, r.Link, r.Emulated = detect.Native, b.Link, emulated || len(self) > 1
			r = k.Supervise(ctx, r, slices.Concat(self, b.selector(probeRole)), timeout)
		} else {
			r.Verdict, r.Step = detect.Skipped, "build"
			r.Detail, r.Remedy = "it is not in this kit", "build the kit with --cgo and a C compiler for the port"
		}
		if ctx.Err() != nil {
			return nil, errors.New("interrupted")
		}
		k.console.Notef("%s", strings.TrimSuffix(results.Describe(r, func(s string) string { return s }), "\n"))
		all = append(all, r)
	}
	return all, nil
}

func (k Kit) find(backend port.Backend) (Backend, bool) {
	for _, b := range k.Backends {
		if b.Kind == backend.Kind && b.Via == backend.Via {
			return b, true
		}
	}
	return Backend{}, false
}

func (k Kit) doctor(_ context.Context, flags *flag.FlagSet, args []string) error {
	req := doctor.Request{Default: k.Default}
	flags.IntVar(&req.Need, "need", 0, "the number of semaphores in the set")
	flags.StringVar(&req.Dir, "dir", "", "the folder that will hold the set's file")
	flags.Func("kind", "the kind of semaphore (default "+k.Default+")", func(word string) error {
		var ok bool
		if req.Kind, ok = port.KindNamed(word); !ok {
			return errors.New("the kinds are " + strings.Join(port.Kinds, ", "))
		}
		return nil
	})
	asJSON := flags.Bool("json", false, "print JSON")
	if err := parse(flags, args); err != nil {
		return err
	}
	fits, err := doctor.Show(k.console, req, *asJSON)
	if err == nil && !fits {
		return errNo
	}
	return err
}

func (k Kit) bench(ctx context.Context, flags *flag.FlagSet, args []string) error {
	o := bench.Defaults
	flags.IntVar(&o.Procs, "procs", o.Procs, "processes in the contended workloads")
	flags.IntVar(&o.Rounds, "rounds", o.Rounds, "rounds to take the median of")
	flags.DurationVar(&o.Length, "time", o.Length, "length of each round")
	format := flags.String("format", "text", strings.Join(bench.Formats, ", "))
	if err := errors.Join(parse(flags, args), o.Check()); err != nil {
		return err
	}
	if *format = strings.ToLower(*format); !slices.Contains(bench.Formats, *format) {
		return fmt.Errorf("--format %q is not one of %s", text.Clip(*format, 60), strings.Join(bench.Formats, ", "))
	}
	all, err := k.probeAll(ctx, defaultTimeout, false)
	if err != nil {
		return err
	}
	self, _ := k.Self() // it worked for probeAll
	contestants := bench.Working(all, func(backend port.Backend) []string {
		b, _ := k.find(backend)
		return slices.Concat(self, b.selector(workloadRole))
	})
	if len(contestants) == 0 {
		k.console.Notef("No back end works on this machine.")
		return errNo
	}
	return bench.Show(ctx, k.console, contestants, o, *format)
}
