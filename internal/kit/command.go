// Package kit has the commands that also run on machines with no Go, and the
// program that "semaconf kit" builds from them. The tool runs the same commands.
//
// This package and all that it imports are carried inside semaconf as source.
// They use only the standard library, so that a kit builds offline.
package kit

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

// A Command is one that the tool and kits share.
type Command struct {
	Use, Short, Long, Example string // Use is the name, and then any arguments.

	// Declare adds the command's flags to flags, and returns the function that
	// runs the command once they are parsed.
	Declare func(flags *flag.FlagSet) func(ctx context.Context, host Host, args []string) error
}

// A Host is what a Command needs from the program that it is part of.
type Host struct {
	*text.Console
	Kit     // what the program has built in
	Planned func() (Plan, error)

	// These two cover every back end. The tool builds programs for them, and a kit has its own.
	// Workloads also returns a function to call when its commands are no longer needed.
	Probe     func(context.Context) ([]probe.Result, error)
	Workloads func(context.Context) (commands map[port.Backend][]string, done func(), err error)
}

// A Plan is what the settings and semaconf.lock say of one port.
type Plan struct {
	Kind  string   // the kind that the generated package uses
	Order []string // the kinds that may be used, best first
	Link  []string // the flags that POSIX semaphores are known to need
}

// TakesArgs reports whether the command has arguments beside its flags.
func (c Command) TakesArgs() bool { return strings.Contains(c.Use, " ") }

type no struct{ error }

func (n no) Unwrap() error { return n.error }

// No returns the error of a command that worked, and whose answer is no.
// The message may be empty if the command has already printed the reason.
func No(format string, args ...any) error { return no{fmt.Errorf(format, args...)} }

// IsNo reports whether err came from No.
func IsNo(err error) bool { return errors.As(err, new(no)) }

// Exit prints a command's error, if any, and returns the exit status for it.
func Exit(ctx context.Context, console *text.Console, program string, err error) int {
	if err = cmp.Or(err, console.Close()); err == nil {
		return 0
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err.Error() != "" {
		console.Notef("%s: %v", program, err)
	}
	if IsNo(err) {
		return 1
	}
	return 2
}

// Format declares a --format flag that takes one of formats. The first is the default.
func Format(flags *flag.FlagSet, formats ...string) *string {
	f := &formatFlag{formats[0], formats}
	flags.Var(f, "format", "the `FORMAT` to print: "+strings.Join(formats, ", "))
	return &f.format
}

// A formatFlag suits both package flag and the tool's pflag, and can be completed by a shell.
type formatFlag struct {
	format  string
	formats []string
}

func (f *formatFlag) String() string    { return f.format }
func (f *formatFlag) Type() string      { return "format" }
func (f *formatFlag) Choices() []string { return f.formats }

func (f *formatFlag) Set(word string) error {
	f.format = strings.ToLower(strings.TrimSpace(word))
	if !slices.Contains(f.formats, f.format) {
		return errors.New("the formats are " + strings.Join(f.formats, ", "))
	}
	return nil
}
