package kit

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
)

// ProbeFlags are the flags that the tool's probe command shares with a kit's.
type ProbeFlags struct {
	Emulated bool
	Timeout  time.Duration

	format *string
	json   bool
}

// Declare adds the flags to flags. The default format is "text" or "json".
// The default time-out is only for the help.
func (f *ProbeFlags) Declare(flags *flag.FlagSet, defaultFormat, defaultTimeout string) {
	others := slices.DeleteFunc(append([]string{"text", "json"}, cformat.All...), func(format string) bool { return format == defaultFormat })
	f.format = Format(flags, append([]string{defaultFormat}, others...)...)
	flags.BoolVar(&f.json, "json", false, "the same as --format json, which import also reads")
	flags.BoolVar(&f.Emulated, "emulated", false, "say that an emulator is running the probes, in case that goes undetected")
	flags.Func("timeout", "end each probe's run after `DURATION` (default "+defaultTimeout+")", func(value string) (err error) {
		f.Timeout, err = time.ParseDuration(value)
		return err
	})
}

// Format returns the format that the flags ask for.
func (f *ProbeFlags) Format() (string, error) {
	switch {
	case f.json && cformat.Is(*f.format):
		return "", fmt.Errorf("--json and --format %s ask for different things", *f.format)
	case f.json:
		return "json", nil
	}
	return *f.format, nil
}

// probeCommand is what a kit runs when it is given no command.
func (k Kit) probeCommand() Command {
	declare := func(flags *flag.FlagSet) func(context.Context, Host, []string) error {
		var f ProbeFlags
		f.Declare(flags, "json", "30s")
		return func(ctx context.Context, host Host, _ []string) error {
			format, err := f.Format()
			if err != nil {
				return err
			}
			report := host.Notef
			if format == "text" {
				report = func(format string, args ...any) { host.Printf(format+"\n", args...) }
			}
			all, err := k.probe(ctx, report, f)
			switch {
			case err != nil:
				return err
			case cformat.Is(format):
				return PrintForC(host.Console, format, all, k.Plan)
			case format == "json":
				host.Printf("%s", probe.Encode(all))
			}
			if probe.RanAndFailed(all) {
				return No("no back end works on this machine")
			}
			return nil
		}
	}
	return Command{Use: "probe", Short: `Probe this machine, and print a result for "semaconf import" (the default)`, Declare: declare}
}

// LeftOut is the Detail of a result for a back end that the kit was built without.
const LeftOut = "it is not in this kit"

// probe tries one back end at a time, as the machine's limits may be tiny.
func (k Kit) probe(ctx context.Context, report func(string, ...any), f ProbeFlags) (all []probe.Result, err error) {
	if f.Timeout < 0 {
		return nil, fmt.Errorf("--timeout %v is negative", f.Timeout)
	}
	commands, err := k.Probes()
	if err != nil {
		return nil, err
	}
	for _, b := range port.Host().Backends() {
		r := probe.Result{Target: port.Host().String(), Kind: b.Kind, Via: b.Via}
		if i := slices.IndexFunc(k.Backends, func(built Backend) bool { return built.backend() == b }); i >= 0 {
			r.Runner, r.Link, r.Digest, r.Emulated = probe.Native, k.Backends[i].Link, k.Backends[i].Digest, f.Emulated
			r = probe.Job{Result: r, Command: commands[b], Timeout: cmp.Or(f.Timeout, 30*time.Second)}.Supervise(ctx)
		} else {
			r.Verdict, r.Step = probe.Skipped, "build"
			r.Detail, r.Remedy = LeftOut, "build the kit with --cgo and a C compiler for the port"
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		report("%s", strings.TrimSuffix(r.Describe(func(s string) string { return s }), "\n"))
		all = append(all, r)
	}
	return all, nil
}
