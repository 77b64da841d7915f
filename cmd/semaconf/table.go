package main

import (
	"flag"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
)

func tableCommand(a *app) *cobra.Command {
	flags := flag.NewFlagSet("table", flag.ContinueOnError)
	format := kit.Format(flags, append([]string{"text", "markdown", "json"}, cformat.All...)...)
	var f config.Flags
	cmd := &cobra.Command{
		Use:   "table",
		Short: "Print each port's back end, and the evidence for it",
		Long: `Table reads semaconf.lock and the built-in table. It builds and runs nothing.

The formats header, sh, make and cmake print the choice for a C program on one
target, which need not be a port of Go's. For several targets, header chooses by
the compiler's own macros.`,
		Example: `  semaconf table --target darwin,linux/arm64
  semaconf table --out internal/sema --format json
  semaconf table --target all --format header > semaphores.h
  semaconf table --target aarch64-linux-gnu --format cmake`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.table(*format, f) },
	}
	cmd.Flags().AddGoFlagSet(flags)
	cmd.Flags().StringArrayVar(&f.Targets, "target", nil, config.TargetHelp+" (default: what is generated)")
	f.DeclareKinds(cmd.Flags())
	return a.withOut(cmd, never)
}

// table prints the defaults table for the folder's settings and lock.
func (a *app) table(format string, f config.Flags) error {
	s, l, err := a.loadWithKinds(f)
	if err != nil {
		return err
	}
	if cformat.Is(format) {
		return a.tableForC(format, f.Targets, s, l)
	}
	targets, err := targetsOr(s.Targets(), s, f.Targets)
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
		a.Printf("%s", gen.Markdown(choices, s))
	default:
		a.Printf("%s", gen.Text(choices, s, a.Paint))
	}
	return nil
}

func (a *app) tableForC(format string, lists []string, s *config.Settings, l *config.Lock) error {
	targets, err := cTargetsOr(s.Targets(), s, lists)
	if err != nil {
		return err
	}
	if len(targets) == 1 {
		switch c := config.ChooseForC(targets[0], s, l); {
		case c.Err != nil:
			return kit.No("%s: for a C program, %v", c.Port, c.Err)
		case c.Backend.Kind == port.None:
			return kit.No("%s has no kind of semaphore for a C program", c.Port)
		default:
			a.Printf("%s", gen.ForC(format, c))
			return nil
		}
	}
	if format != "header" {
		return fmt.Errorf("--format %s is for one port, but there are %d targets; name one with --target, or use --format header", format, len(targets))
	}
	header, warnings := portableHeader(gen.PortableHeader, targets, s, l, "the header has an #error")
	for _, warning := range warnings {
		a.Warnf("%s", warning)
	}
	a.Printf("%s", header)
	return nil
}

type renderHeader func([]port.Port, func(port.Port) config.Choice) (header string, leftOut []port.Port)

// portableHeader returns render's header, with what the user should know of it.
// ifUnmet says what follows where the settings cannot be met.
func portableHeader(render renderHeader, targets []port.Port, s *config.Settings, l *config.Lock, ifUnmet string) (header string, warnings []string) {
	choose := func(p port.Port) config.Choice { return config.ChooseForC(p, s, l) }
	unmet := port.Groups{All: s.Ports}
	for _, p := range targets {
		if c := choose(p); c.Err != nil {
			unmet.Add(c.Err.Error(), p)
		}
	}
	for _, reason := range unmet.Messages {
		warnings = append(warnings, fmt.Sprintf("%s for %s, as %s", ifUnmet, unmet.Ports(reason), reason))
	}
	header, leftOut := render(targets, choose)
	if len(leftOut) > 0 {
		warnings = append(warnings, fmt.Sprintf("the header leaves out %s, for which semaconf knows no macro; builders there can define their choice", port.List(leftOut, s.Ports)))
	}
	return header, warnings
}
