package kit

import (
	"context"
	"flag"

	"github.com/semaconf/semaconf/internal/text"
)

// Remove is the remove command.
var Remove = Command{
	Use:   "remove PATH...",
	Short: "Remove sets and pools of any back end, and their system objects",
	Long: `Remove does what the generated package's Remove does, for a set of any back end.
Programs that have the set open get ErrRemoved. A pool is refused while a permit
is held, and its holders are named. For a set that a C program made with sema.h,
it does what semaconf_remove does. Any other file is left alone.`,
	Example: "  semaconf remove /run/app/jobs",
	Declare: func(*flag.FlagSet) func(context.Context, Host, []string) error {
		return func(ctx context.Context, host Host, paths []string) error {
			return forEachPath(ctx, host, "remove", paths, func(path string) error {
				err := host.Operator.Remove(path)
				if err == nil {
					host.Printf("removed %s\n", text.Lines(path))
				}
				return err
			})
		}
	},
}
