package main

import (
	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/app"
)

func tableCommand(a *app.App) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "table",
		Short:   "Print each port's back end, with its evidence and reason",
		Example: "  semaconf table\n  semaconf table --out internal/sema --format json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.Table(format) },
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, markdown or json")
	outFlag(cmd, a)
	return cmd
}
