package main

import (
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// checkEvidence fails unless each target's back end has run with today's code, if only under an emulator.
func (a *app) checkEvidence(targets []port.Port, s *config.Settings, l *config.Lock) error {
	const outdated, missing = "outdated", "missing"
	var choices []config.Choice
	if s.Flags.Lang == config.LangC {
		for _, p := range targets {
			choices = append(choices, config.ChooseForC(p, s, l))
		}
	} else if planned, err := config.PlanFor(targets, s, l); err != nil {
		return err
	} else {
		choices = planned
	}
	evidence := port.Groups{All: s.Ports}
	for _, c := range choices {
		switch {
		case !slices.Contains(s.Targets(), c.Port):
			evidence.Add(missing, c.Port)
		case c.Outdated:
			evidence.Add(outdated, c.Port)
		case c.Backend.Kind != port.None:
			evidence.Add(c.Evidence, c.Port)
		}
	}
	var flaws, remedies []string
	for _, name := range evidence.Messages {
		if name != config.Probed && name != config.Emulated {
			flaws = append(flaws, name+" for "+evidence.Ports(name))
		}
	}
	answer := "yes"
	if len(flaws) > 0 {
		answer = "no"
	}
	what := "each back end has"
	if s.PoolsAlone() {
		what = "each port's pools have"
	}
	a.Printf("checking that %s run with today's code... %s\n", what, answer)
	for _, name := range evidence.Messages {
		a.Printf("%s", text.Wrap("    ", name+": "+evidence.Ports(name)))
	}
	if len(flaws) == 0 {
		return nil
	}
	if slices.Contains(evidence.Messages, missing) {
		remedies = append(remedies, "a port that is not among the package's targets gets the fallback, so add it to them")
	}
	remedies = append(remedies, "for evidence, import a kit's result, or run `"+a.command("probe", "--target=PORT", "--write")+"`")
	return kit.No("--strict, but the evidence is %s; %s", strings.Join(flaws, ", and "), strings.Join(remedies, "; "))
}
