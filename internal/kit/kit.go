// Package kit is the program that "semaconf kit" builds for another machine.
// It and all that it imports are carried inside semaconf as source, and use
// only the standard library, so that a kit builds offline.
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

	"time"

	"github.com/semaconf/semaconf/detect"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/procgroup"
	"github.com/semaconf/semaconf/internal/text"
)

// A Kit is what was built into the program.
type Kit struct {
	Default   string // the kind that is planned for the port
	Backends  []Backend
	Self      func() ([]string, error) // the command that starts this program again
	Supervise func(ctx context.Context, r detect.Result, command []string, timeout time.Duration) detect.Result

	console *text.Console
}

// A Backend is one back end's programs.
type Backend struct {
	Kind, Via       string
	Link            []string
	Probe, Workload func(selector, args []string)
}

const usage = `This is a semaconf kit for %s.

Usage:
  KIT [--emulated] [--timeout D] > result.json
        Probe this machine. Take the result home to "semaconf import".
  KIT doctor [--need N] [--kind KIND] [--dir DIR] [--json]
        Say whether N semaphores fit on this machine.
  KIT bench [--procs N] [--format text|markdown|json|benchstat]
        Compare the back ends that work here.
`

// errNo is for an answer of no, which has been printed already.
var errNo = errors.New("no")

// Main runs the kit and returns its exit status.
func (k Kit) Main(args []string) int {
	if k.runRole(args) {
		return 0
	}
	ctx, stop := procgroup.StopContext()
	defer stop()
	k.console = text.NewConsole(func(f *os.File) bool {
		info, err := f.Stat()
		return err == nil && info.Mode()&os.ModeCharDevice != 0
	})
	command := k.probe
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		commands := map[string]func(context.Context, *flag.FlagSet, []string) error{"probe": k.probe, "doctor": k.doctor, "bench": k.bench}
		if known, ok := commands[args[0]]; ok {
			command, args = known, args[1:]
		}
	}
	flags := flag.NewFlagSet("kit", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	switch err := errors.Join(command(ctx, flags, args), k.console.Close()); {
	case err == nil:
		return 0
	case errors.Is(err, errNo):
		return 1
	case errors.Is(err, flag.ErrHelp):
		k.console.Printf(usage+"\nFlags:\n", port.Host())
		flags.SetOutput(k.console.Out)
		flags.PrintDefaults()
		return 0
	default:
		k.console.Notef("kit: %v", err)
		return 2
	}
}

func parse(flags *flag.FlagSet, args []string) error {
	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unknown command or argument %q", flags.Arg(0))
	}
	if err != nil {
		return fmt.Errorf("%w; see --help", err)
	}
	return nil
}

// The kit runs itself in these roles, so that each back end has a process of its own.
const (
	probeRole    = "_probe"
	workloadRole = "_workload"
)

func (b Backend) selector(role string) []string { return []string{role, b.Kind + "/" + b.Via} }

func (k Kit) runRole(args []string) bool {
	for _, b := range k.Backends {
		for role, main := range map[string]func(_, _ []string){probeRole: b.Probe, workloadRole: b.Workload} {
			if selector := b.selector(role); len(args) >= 2 && slices.Equal(args[:2], selector) {
				main(selector, args[2:])
				return true
			}
		}
	}
	return false
}
