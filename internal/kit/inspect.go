package kit

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/semaconf/semaconf/internal/port"
)

// An Operator works on the sets and pools of any back end.
type Operator interface {
	Inspect(path string, asJSON bool) (string, error)
	Remove(path string) error
}

// Inspect is the inspect command.
var Inspect = Command{
	Use:   "inspect PATH...",
	Short: "Show sets and pools, whichever back end made them",
	Long: `Inspect shows a set's kind, owner and mode, whether it is live or dead and why,
and each semaphore's system name, count and waiters. For a pool it shows the
size, the waiters, and each holder's process and command. For a set that a C
program made with sema.h, it also shows whether any process has it open.
It changes nothing.`,
	Example: "  semaconf inspect /run/app/jobs\n  semaconf inspect /run/app/* --json",
	Declare: func(flags *flag.FlagSet) func(context.Context, Host, []string) error {
		asJSON := flags.Bool("json", false, "print JSON: one object for each path")
		return func(ctx context.Context, host Host, paths []string) error {
			gap := ""
			return forEachPath(ctx, host, "inspect", paths, func(path string) error {
				description, err := host.Operator.Inspect(path, *asJSON)
				if err != nil {
					return err
				}
				if host.Printf("%s%s", gap, description); !*asJSON {
					gap = "\n"
				}
				return nil
			})
		}
	},
}

// forEachPath goes on after a path that fails, and returns all the errors.
func forEachPath(ctx context.Context, host Host, command string, paths []string, do func(path string) error) error {
	switch {
	case len(paths) == 0:
		return errors.New(command + " needs the path of at least one set or pool")
	case host.Operator == nil:
		return fmt.Errorf("%s has no sets or pools", port.Host())
	}
	var errs []error
	for _, path := range paths {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		errs = append(errs, do(path))
	}
	return errors.Join(errs...)
}
