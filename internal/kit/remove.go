package kit

import (
	"context"
	"errors"
	"flag"
)

// Remove is the remove command.
var Remove = Command{
	Use:   "remove PATH...",
	Short: "Remove sets and pools of any back end, and their system objects",
	Long: `Remove does what the generated package's Remove does, for a set of any back end.
Programs that have the set open get ErrRemoved. A pool is refused while a permit
is held. Any other file is left alone.`,
	Example: "  semaconf remove /run/app/jobs",
	Declare: func(*flag.FlagSet) func(context.Context, Host, []string) error {
		return func(ctx context.Context, host Host, paths []string) error {
			if len(paths) == 0 {
				return errors.New("remove needs the path of at least one set or pool")
			}
			return operate(ctx, host, "remove", paths)
		}
	},
}
