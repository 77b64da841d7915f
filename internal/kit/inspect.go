package kit

import (
	"context"
	"errors"
	"flag"
)

// Inspect is the inspect command.
var Inspect = Command{
	Use:   "inspect PATH",
	Short: "Show a set or a pool, whichever back end made it",
	Long: `Inspect shows a set's kind, owner and mode, whether it is live or dead and why,
and each semaphore's system name, count and waiters. For a pool it shows the
size, the holders and the waiters. It changes nothing.`,
	Example: "  semaconf inspect /run/app/jobs\n  semaconf inspect /run/app/jobs --json",
	Declare: func(flags *flag.FlagSet) func(context.Context, Host, []string) error {
		asJSON := flags.Bool("json", false, "print JSON")
		return func(ctx context.Context, host Host, paths []string) error {
			if len(paths) != 1 {
				return errors.New("inspect takes the path of one set or pool")
			} else if *asJSON {
				return operate(ctx, host, "json", paths)
			}
			return operate(ctx, host, "inspect", paths)
		}
	},
}
