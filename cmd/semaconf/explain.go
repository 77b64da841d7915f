package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/app"
)

func explainCommand(a *app.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "explain TARGET",
		Short:   "Show how a port's back end is chosen",
		Example: "  semaconf explain darwin/arm64\n  semaconf explain host --out internal/sema",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one target, such as darwin/arm64 or host")
			}
			return a.Explain(args[0])
		},
	}
	outFlag(cmd, a)
	return cmd
}
