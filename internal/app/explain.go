package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/plan"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/render"
	"github.com/semaconf/semaconf/internal/settings"
	"github.com/semaconf/semaconf/internal/text"
)

// Explain prints how the back end is chosen for each port that target matches.
func (a *App) Explain(target string) error {
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return err
	}
	matched, err := ports(s, target)
	if err != nil {
		return err
	}
	choices, _ := plan.Make(s, l) // a port that cannot be met is explained below
	layout := render.NewLayout(choices, false)
	var unmet error
	for i, p := range matched {
		if i > 0 {
			a.Console.Printf("\n")
		}
		c := plan.Choose(p, s, l)
		a.Console.Printf("%s\n%s\n%s", p, explainSettings(c.Policy), a.explainCandidates(c))
		switch {
		case c.Err != nil:
			a.Console.Printf("\nWinner: none\n%s", text.Wrap("    ", c.Err.Error()))
			unmet = no("the settings cannot be met on %s", p)
		case !slices.Contains(s.Targets(), p):
			a.Console.Printf("\nWinner: %s, but %s is not a target, so it gets the fallback\n", c.Backend, p)
			a.Console.Printf("%s", explainConstraint(layout, plan.Choice{}))
		default:
			a.Console.Printf("\n%s%s", a.explainWinner(c), explainConstraint(layout, c))
		}
	}
	return unmet
}

func explainSettings(policy settings.Policy) string {
	var rows [][]string
	add := func(key string, s settings.Setting) {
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

// explainCandidates includes the kinds that the order leaves out, as why they
// are left out is often the question.
func (a *App) explainCandidates(c plan.Choice) string {
	var rows [][]string
	for _, candidate := range slices.Concat(c.Candidates, c.Unlisted) {
		why := "It " + candidate.Why + "."
		if candidate.Origin.Layer == "" {
			why += " It is not in the order."
		}
		if runner := candidate.Result.Runner; runner != "" {
			why += " Runner: " + runner + "."
		}
		rows = append(rows, []string{"  ", candidate.Backend.String(), a.Console.Paint(cmp.Or(string(candidate.Verdict), "-")), a.Console.Paint(candidate.Evidence), why})
		if costs := candidate.Result.Costs; costs != nil {
			rows = append(rows, []string{"", "", "", "", "Costs: " + costs.String() + "."})
		}
	}
	return "Candidates:\n" + text.Columns(rows)
}

func (a *App) explainWinner(c plan.Choice) string {
	out := fmt.Sprintf("Winner: %s (%s)\n%s", c.Backend, a.Console.Paint(c.Evidence), text.Wrap("    ", c.Reason))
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

func explainConstraint(layout render.Layout, c plan.Choice) string {
	name, constraint := layout.BackendFile(c)
	if constraint == nil {
		return fmt.Sprintf("\nIt is in %s, which needs no build constraint.\n", name)
	}
	return fmt.Sprintf("\nBuild constraint of %s:\n    //go:build %s\n", name, constraint)
}
