package main

import (
	"fmt"
	"slices"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/probe"
)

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
