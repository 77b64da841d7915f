package main

import (
	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/app"
)

func checkCommand(a *app.App) *cobra.Command {
	var targets []string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Show that the output is up to date and type-checks on every target",
		Long: `Check compares the output with what generate would write, proves that each port
selects the planned files, and type-checks them with your own files for each
target. It takes generate's flags from the lock, and writes nothing.`,
		Example: `  semaconf check --out internal/sema
  semaconf check --target host`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.Check(cmd.Context(), targets) },
	}
	cmd.Flags().StringArrayVar(&targets, "target", nil, targetHelp+" (default: what was generated)")
	outFlag(cmd, a)
	return cmd
}
