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
	cmd := &cobra.Command{
		Use:     "explain TARGET",
		Short:   "Show how a port's back end is chosen",
		Example: "  semaconf explain darwin/arm64\n  semaconf explain host --out internal/sema",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one target, such as darwin/arm64 or host")
			}
			return a.explain(args[0])
		},
	}
	return a.withOut(cmd)
}

// explain prints how the back end is chosen for each port that target matches.
func (a *app) explain(target string) error {
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return err
	}
	matched, err := ports(s, target)
	if err != nil {
		return err
	}
	choices, _ := config.Plan(s, l) // Settings that cannot be met are explained below, port by port.
	layout := gen.NewLayout(choices, s.Flags)
	var unmet error
	for i, p := range matched {
		if i > 0 {
			a.Printf("\n")
		}
		c := config.Choose(p, s, l)
		a.Printf("%s\n%s\n%s", p, explainSettings(c.Policy), a.explainCandidates(c))
		switch {
		case c.Err != nil:
			a.Printf("\nWinner: none\n%s", text.Wrap("    ", c.Err.Error()))
			unmet = kit.No("the settings cannot be met on %s", p)
		case !slices.Contains(s.Targets(), p):
			a.Printf("\nWinner: %s, but %s is not a target, so it gets the fallback\n", c.Backend, p)
			a.Printf("%s", explainConstraint(layout, port.Backend{}))
		default:
			a.Printf("\n%s%s", a.explainWinner(c), explainConstraint(layout, c.Backend))
		}
	}
	return unmet
}

func explainSettings(policy config.Policy) string {
	var rows [][]string
	add := func(key string, s config.Setting) {
		if s.Value != "" {
			rows = append(rows, []string{"  ", key, s.Value, "from " + s.Origin.String()})
		}
	}
	for i, kind := range policy.Order {
		add(fmt.Sprintf("prefer %d", i+1), kind)
	}
	for _, kind := range policy.Never {
		add("never", kind)
	}
	add("require", policy.Require)
	add("via", policy.Via)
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
		if runner := candidate.Result.Runner; runner != "" {
			why += " Runner: " + runner + "."
		}
		rows = append(rows, []string{"  ", candidate.Backend.String(), a.Paint(cmp.Or(string(candidate.Verdict), "-")), a.Paint(candidate.Evidence), why})
		if costs := candidate.Result.Costs; costs != nil {
			rows = append(rows, []string{"", "", "", "", "Costs: " + costs.String() + "."})
		}
	}
	return "Candidates:\n" + text.Columns(rows)
}

func (a *app) explainWinner(c config.Choice) string {
	out := fmt.Sprintf("Winner: %s (%s)\n%s", c.Backend, a.Paint(c.Evidence), text.Wrap("    ", c.Reason))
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

func explainConstraint(layout gen.Layout, b port.Backend) string {
	name, constraint := layout.BackendFile(b)
	if constraint == nil {
		return fmt.Sprintf("\nIt is in %s, which needs no build constraint.\n", name)
	}
	return fmt.Sprintf("\nBuild constraint of %s:\n    //go:build %s\n", name, constraint)
}
