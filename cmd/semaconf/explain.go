package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

func explainCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "explain TARGET",
		Short:   "Show how a port's back end is chosen",
		Example: "  semaconf explain darwin/arm64\n  semaconf explain host --out internal/sema --json",

		ValidArgsFunction: completeTargets,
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
	var explanations []explanation
	alike := port.Groups{All: s.Ports}
	for _, p := range matched {
		c, isTarget := config.Choose(p, s, l), slices.Contains(s.Targets(), p)
		e := newExplanation(c, isTarget)
		var answer string
		switch {
		case c.Err != nil:
			answer = "the settings cannot be met\n" + text.Wrap("    ", c.Err.Error())
			unmet = kit.No("the settings cannot be met on %s", p)
		case !isTarget:
			e.File, e.Constraint = backendFile(layout, p)
			answer = "the fallback\n" + text.Wrap("    ", fmt.Sprintf("It is not a target. If it were, it would get %s.", chosen(p, c.Backend, s)))
		default:
			e.File, e.Constraint = backendFile(layout, p)
			e.Externals = layout.Externals(c)
			answer = a.explainWinner(c, s)
		}
		if !s.PoolsAlone() || c.Err != nil {
			answer += explainCandidates(c) + explainSettings(c.Policy) + explainExternals(e.Externals) + explainFile(e)
		}
		alike.Add(answer, p)
		explanations = append(explanations, e)
	}
	if asJSON {
		a.Printf("%s", text.JSON(map[string]any{"platforms": explanations}))
		return unmet
	}
	var texts []string
	for _, message := range alike.Messages {
		answer, rest, _ := strings.Cut(message, "\n")
		texts = append(texts, text.Fit(text.Screen, alike.Ports(message)+": "+answer)+"\n"+rest)
	}
	a.Printf("%s", strings.Join(texts, "\n"))
	return unmet
}

// sentenceWidth is what is left of the screen beside the name of a back end.
const sentenceWidth = text.Screen - len("  unnamed via futex  ")

func explainSettings(policy config.Policy) string {
	var rows [][]string
	for _, s := range listSettings(policy) {
		rows = append(rows, []string{"", s.Key, s.Value, "from " + s.Origin})
	}
	if rows == nil {
		return ""
	}
	return "\nSettings:\n" + text.Columns(rows)
}

// explainCandidates also lists the back ends that the settings leave out,
// because the user often wants to know why one of those was not chosen.
func explainCandidates(c config.Choice) string {
	var rows [][]string
	for _, candidate := range slices.Concat(c.Candidates, c.Unlisted) {
		why := strings.TrimPrefix(candidate.Why, "is ")
		why = strings.ToUpper(why[:1]) + why[1:] + "."
		if runner := candidate.Result.Runner; runner != "" && runner != probe.Native {
			why += " Runner: " + runner + "."
		}
		if candidate.Outdated {
			why += " It tested other code than today's."
		}
		if candidate.Origin.Layer == "" {
			why += " The settings leave it out."
		}
		rows = append(rows, []string{"", candidate.Backend.String(), text.Fit(sentenceWidth, why)})
	}
	return "\nCandidates, best first:\n" + text.Columns(rows)
}

func (a *app) explainWinner(c config.Choice, s *config.Settings) string {
	out := fmt.Sprintf("%s (%s)\n%s", chosen(c.Port, c.Backend, s), c.Basis(a.Paint), text.Wrap("    ", c.Reason))
	cgo := ""
	if c.Cgo {
		cgo = strings.Join(append([]string{"cgo"}, c.Link...), " ")
	}
	limits := ""
	if c.Backend.Kind == port.SysV {
		limits = c.Limits()
	}
	for _, fact := range [][2]string{{"Source", c.Source}, {"Needs", cgo}, {"Costs", c.Costs()}, {"Stock limits", limits}} {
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
		rows = append(rows, []string{"", k.Kind, text.Fit(text.Screen-len("  unnamed  "), how)})
	}
	return "\nOther programs' semaphores (External):\n" + text.Columns(rows)
}

func backendFile(layout gen.Layout, p port.Port) (name, constraint string) {
	name, expr := layout.BackendFile(p)
	if expr == nil {
		return name, ""
	}
	return name, expr.String()
}

func explainFile(e explanation) string {
	if e.File == "" {
		return ""
	}
	return "\n" + text.Wrap("", "It is selected in "+e.File+". --json gives that file's build constraint.")
}

// An explanation is one port in the output of "explain --json": its row of the table, and how that came about.
type explanation struct {
	gen.Row
	IsTarget   bool                 `json:"is_target"`
	Error      string               `json:"error,omitempty"`
	Settings   []explainedSetting   `json:"settings"`
	Candidates []explainedCandidate `json:"candidates"`
	File       string               `json:"file,omitempty"`
	Constraint string               `json:"constraint,omitempty"`
	Externals  []gen.ExternalKind   `json:"externals,omitempty"`
}

type explainedSetting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

type explainedCandidate struct {
	Kind     string        `json:"kind"`
	Via      string        `json:"via"`
	Listed   bool          `json:"listed"` // the settings do not leave it out
	Usable   bool          `json:"usable"`
	Verdict  probe.Verdict `json:"verdict"`
	Evidence string        `json:"evidence"`
	Outdated bool          `json:"outdated,omitempty"`
	Why      string        `json:"why"`
	Runner   string        `json:"runner,omitempty"`
	Costs    *probe.Costs  `json:"costs,omitempty"`
}

func newExplanation(c config.Choice, isTarget bool) explanation {
	e := explanation{Row: gen.RowFor(c), IsTarget: isTarget, Settings: listSettings(c.Policy)}
	if c.Err != nil {
		e.Error = c.Err.Error()
	}
	for i, candidate := range slices.Concat(c.Candidates, c.Unlisted) {
		e.Candidates = append(e.Candidates, explainedCandidate{
			Kind: candidate.Backend.Kind, Via: candidate.Backend.Via, Listed: i < len(c.Candidates), Usable: candidate.Usable,
			Verdict: candidate.Verdict, Evidence: candidate.Evidence, Outdated: candidate.Outdated, Why: "It " + candidate.Why + ".",
			Runner: candidate.Result.Runner, Costs: candidate.Result.Costs,
		})
	}
	return e
}

func listSettings(policy config.Policy) []explainedSetting {
	all := []explainedSetting{}
	add := func(key string, s config.Setting) {
		if s.Value != "" {
			all = append(all, explainedSetting{key, s.Value, s.Origin.String()})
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
	return all
}
