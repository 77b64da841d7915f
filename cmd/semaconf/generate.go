package main

import (
	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/app"
)

func generateCommand(a *app.App) *cobra.Command {
	var o app.GenerateOptions
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Probe this machine, choose a back end for each port, and write the package",
		Long: `Generate writes the package, its defaults table and semaconf.lock. Commit them.

It probes this machine whenever it is a target. The first run records what it
finds in the lock; later runs only verify it. Other ports go by the lock, or
else by the built-in table. GOOS and GOARCH have no effect: use --target.`,
		Example: `  semaconf generate
  semaconf generate --out internal/sema --target linux,darwin,windows/amd64
  semaconf generate --target linux --require sysv --tests`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.Generate(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Targets, "target", nil, targetHelp+" (default: the settings' targets, else all)")
	flags.StringArrayVar(&o.Prefer, "prefer", nil, "move `KINDS` to the front of each port's order: unnamed, sysv, named, win32")
	flags.StringVar(&o.Require, "require", "", "use `KIND` on every target, or fail")
	flags.StringVar(&o.Via, "via", "", "`libc` goes through the C library wherever a port can")
	flags.StringVar(&o.Package, "package", "", "the package's `NAME`, if the folder has no Go files of yours")
	flags.BoolVar(&o.NoProbe, "no-probe", false, "do not probe this machine")
	flags.BoolVar(&o.Strict, "strict", false, "fail unless every target's choice rests on a recorded probe")
	flags.BoolVar(&o.Tests, "tests", false, "also write the conformance suite, for go test")
	outFlag(cmd, a)
	return cmd
}
