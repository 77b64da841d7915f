package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

func explainCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "explain TARGET",
		Short:   "Show how a port's back end is chosen",
		Example: "  semaconf explain darwin/arm64\n  semaconf explain host --out internal/sema --json",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one target, such as darwin/arm64 or host")
			}
			return a.explain(args[0], asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return a.withOut(cmd, never)
}

// explain prints how the back end is chosen for each port that target matches.
func (a *app) explain(target string, asJSON bool) error {
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return err
	}
	matched, err := ports(s, target)
	if err != nil {
		return err
	}
	choices, _ := config.Plan(s, l) // Settings that cannot be met are explained below, port by port.
	layout := gen.NewLayout(choices, s)
	var unmet error
	var texts []string
	var explanations []explanation
	for _, p := range matched {
		c, isTarget := config.Choose(p, s, l), slices.Contains(s.Targets(), p)
		out := fmt.Sprintf("%s\n%s\n%s\n", p, explainSettings(c.Policy), a.explainCandidates(c))
		e := newExplanation(c, isTarget)
		switch {
		case c.Err != nil:
			out += "Winner: none\n" + text.Wrap("    ", c.Err.Error())
			unmet = kit.No("the settings cannot be met on %s", p)
		case !isTarget:
			e.File, e.Constraint = backendFile(layout, port.Backend{})
			out += fmt.Sprintf("Winner: %s, but %s is not a target, so it gets the fallback\n%s", c.Backend, p, explainFile(e))
		default:
			e.File, e.Constraint = backendFile(layout, c.Backend)
			e.Externals = layout.Externals(c)
			out += a.explainWinner(c) + explainExternals(e.Externals) + explainFile(e)
		}
		texts, explanations = append(texts, out), append(explanations, e)
	}
	if asJSON {
		a.Printf("%s", text.JSON(map[string]any{"platforms": explanations}))
	} else {
		a.Printf("%s", strings.Join(texts, "\n"))
	}
	return unmet
}

func explainSettings(policy config.Policy) string {
	var rows [][]string
	for _, s := range listSettings(policy) {
		rows = append(rows, []string{"  ", s.Key, s.Value, "from " + s.Origin})
	}
	return "\nSettings:\n" + text.Columns(rows)
}

// explainCandidates also lists the back ends that the settings leave out,
// because the user often wants to know why one of those was not chosen.
func (a *app) explainCandidates(c config.Choice) string {
	var rows [][]string
	for _, candidate := range slices.Concat(c.Candidates, c.Unlisted) {
		why := "It " + candidate.Why + "."
		if candidate.Origin.Layer == "" {
			why += " The settings leave it out."
		}
		if candidate.Outdated {
			why += " That probe tested other code than today's."
		}
		if runner := candidate.Result.Runner; runner != "" {
			why += " Runner: " + runner + "."
		}
		rows = append(rows, []string{"  ", candidate.Backend.String(), a.Paint(cmp.Or(string(candidate.Verdict), "-")), candidate.Basis(a.Paint), why})
		if costs := candidate.Result.Costs; costs != nil {
			rows = append(rows, []string{"", "", "", "", "Costs: " + costs.String() + "."})
		}
	}
	return "Candidates:\n" + text.Columns(rows)
}

func (a *app) explainWinner(c config.Choice) string {
	out := fmt.Sprintf("Winner: %s (%s)\n%s", c.Backend, c.Basis(a.Paint), text.Wrap("    ", c.Reason))
	cgo := ""
	if c.Cgo {
		cgo = strings.Join(append([]string{"cgo"}, c.Link...), " ")
	}
	limits := ""
	if c.Backend.Kind == port.SysV {
		limits = c.Limits()
	}
	for _, fact := range [][2]string{{"Source", c.Source}, {"Needs", cgo}, {"Stock limits", limits}} {
		if fact[1] != "" {
			out += text.Wrap("    ", fact[0]+": "+fact[1])
		}
	}
	return out
}

func explainExternals(kinds []gen.ExternalKind) string {
	if len(kinds) == 0 {
		return ""
	}
	var rows [][]string
	for _, k := range kinds {
		how := "via " + k.Via
		switch {
		case k.Why != "":
			how = "unsupported: " + k.Why
		case k.Cgo:
			how += " (cgo)"
		}
		rows = append(rows, []string{"  ", k.Kind, how})
	}
	return "\nOther programs' semaphores (External):\n" + text.Columns(rows)
}

func backendFile(layout gen.Layout, b port.Backend) (name, constraint string) {
	name, expr := layout.BackendFile(b)
	if expr == nil {
		return name, ""
	}
	return name, expr.String()
}

func explainFile(e explanation) string {
	if e.Constraint == "" {
		return fmt.Sprintf("\nIt is in %s, which needs no build constraint.\n", e.File)
	}
	return fmt.Sprintf("\nBuild constraint of %s:\n    //go:build %s\n", e.File, e.Constraint)
}
