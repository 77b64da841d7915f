package main

import (
	"flag"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/kit"
)

func tableCommand(a *app) *cobra.Command {
	flags := flag.NewFlagSet("table", flag.ContinueOnError)
	format := kit.Format(flags, "text", "markdown", "json")
	var targets []string
	cmd := &cobra.Command{
		Use:     "table",
		Short:   "Print each port's back end, and the evidence for it",
		Example: "  semaconf table --target darwin,linux/arm64\n  semaconf table --out internal/sema --format json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.table(*format, targets) },
	}
	cmd.Flags().AddGoFlagSet(flags)
	cmd.Flags().StringArrayVar(&targets, "target", nil, config.TargetHelp+" (default: what is generated)")
	return a.withOut(cmd, never)
}

// table prints the defaults table for the folder's settings and lock.
func (a *app) table(format string, targetLists []string) error {
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return err
	}
	targets, err := targetsOr(s.Targets(), s, targetLists)
	if err != nil {
		return err
	}
	choices, err := config.PlanFor(targets, s, l)
	switch {
	case err != nil:
		return kit.No("the settings cannot be met:\n%v", err)
	case format == "json":
		a.Printf("%s", gen.JSON(choices))
	case format == "markdown":
		a.Printf("%s", gen.Markdown(choices, s.Ports))
	default:
		a.Printf("%s", gen.Text(choices, s.Ports, a.Paint))
	}
	return nil
}
