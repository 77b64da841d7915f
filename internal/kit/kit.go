package kit

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/doctor"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

// A Kit is what was built into a program: a kit, or semaconf itself.
type Kit struct {
	Plan     Plan
	Backends []Backend
	Permits  bool // the probes test pools too
	Operator Operator
	Self     func() ([]string, error) // returns the command that starts this program again
}

// A Backend is one back end's programs.
type Backend struct {
	Kind, Via       string
	Link            []string
	Digest          string
	Probe, Workload func(selector, args []string)
}

func (b Backend) backend() port.Backend { return port.Backend{Kind: b.Kind, Via: b.Via} }

// selector returns the arguments that make the kit run one of b's programs.
// The kit starts itself with them, so that each back end has a process of its own.
func (k Kit) selector(b Backend, program string) []string {
	if k.Permits {
		program += "-permits"
	}
	return []string{"_" + program, b.Kind + "/" + b.Via}
}

// Serve runs one of a back end's programs and exits, if args start with its selector.
func (k Kit) Serve(args []string) {
	doctor.ServeTrial(args)
	for _, b := range k.Backends {
		for program, main := range map[string]func(_, _ []string){"probe": b.Probe, "workload": b.Workload} {
			if selector := k.selector(b, program); main != nil && len(args) >= 2 && slices.Equal(args[:2], selector) {
				main(selector, args[2:])
				os.Exit(0)
			}
		}
	}
}

// Main runs the kit and returns its exit status.
func (k Kit) Main(args []string) int {
	k.Serve(args)
	ctx, stop := probe.StopContext()
	defer stop()
	console := text.NewConsole(func(f *os.File) bool {
		info, err := f.Stat()
		return err == nil && info.Mode()&os.ModeCharDevice != 0
	})
	return Exit(ctx, console, "kit", k.run(ctx, console, args))
}

func (k Kit) run(ctx context.Context, console *text.Console, args []string) error {
	commands := []Command{k.probeCommand(), Doctor, Bench, Inspect, Remove}
	command := commands[0]
	if i := slices.IndexFunc(commands, func(c Command) bool { return len(args) > 0 && args[0] == strings.Fields(c.Use)[0] }); i >= 0 {
		command, args = commands[i], args[1:]
	}
	flags := flag.NewFlagSet("kit", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	run := command.Declare(flags)
	args, err := parse(flags, args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		console.Printf("This is a semaconf kit for %s.\n\nUsage:\n", port.Host())
		for _, c := range commands {
			console.Printf("  KIT %s [flags]\n        %s\n", c.Use, c.Short)
		}
		console.Printf("\nFlags of %s:\n", strings.Fields(command.Use)[0])
		flags.SetOutput(console.Out)
		flags.PrintDefaults()
		return nil
	case err != nil:
		return fmt.Errorf("%w; see --help", err)
	case len(args) > 0 && !command.TakesArgs():
		return fmt.Errorf("unknown command or argument %q; see --help", args[0])
	}
	return run(ctx, Host{
		Console: console,
		Kit:     k,
		Planned: func() (Plan, error) { return k.Plan, nil },
		Probe:   func(ctx context.Context) ([]probe.Result, error) { return k.probe(ctx, console.Notef, ProbeFlags{}) },
		Workloads: func(context.Context) (map[port.Backend][]string, func(), error) {
			commands, err := k.commands("workload")
			return commands, func() {}, err
		},
	}, args)
}

// parse returns the arguments that are not flags. Unlike flags.Parse, and like
// the tool, it accepts flags after them.
func parse(flags *flag.FlagSet, args []string) (plain []string, err error) {
	var literal []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, literal = args[:i], args[i+1:]
	}
	for err = flags.Parse(args); err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		plain = append(plain, flags.Arg(0))
	}
	return append(plain, literal...), err
}

// Probes returns the command that starts each back end's probe.
func (k Kit) Probes() (map[port.Backend][]string, error) { return k.commands("probe") }

func (k Kit) commands(program string) (map[port.Backend][]string, error) {
	commands := map[port.Backend][]string{}
	for _, b := range k.Backends {
		self, err := k.Self()
		if err != nil {
			return nil, fmt.Errorf("cannot find this program's own file, to run it again: %w", err)
		}
		commands[b.backend()] = slices.Concat(self, k.selector(b, program))
	}
	return commands, nil
}
