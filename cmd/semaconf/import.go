package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/app"
)

func importCommand(a *app.App) *cobra.Command {
	var o app.ImportOptions
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Merge results from other machines into the lock",
		Long: `Import reads what kits and "probe --json" print; "-" is standard input. If any
file is damaged, or any results conflict, it changes nothing.`,
		Example: "  semaconf import results/*.json && go generate",
		RunE: func(cmd *cobra.Command, files []string) error {
			if len(files) == 0 {
				return errors.New("import needs at least one result file")
			}
			return a.Import(cmd.Context(), files, o)
		},
	}
	cmd.Flags().BoolVar(&o.Emulated, "emulated", false, "say that the results came from an emulator")
	cmd.Flags().BoolVar(&o.Replace, "replace", false, "let the files overrule results in the lock")
	outFlag(cmd, a)
	return cmd
}
