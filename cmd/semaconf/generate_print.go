package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// aThing names what the package opens.
func aThing(s *config.Settings) string {
	if s.PoolsAlone() {
		return "a pool"
	}
	return "a set"
}

// chosen says what it means for the package that a port's back end is b.
func chosen(p port.Port, b port.Backend, s *config.Settings) string {
	if s.PoolsAlone() {
		return config.Choice{Port: p, Candidate: config.Candidate{Backend: b}}.Pools().String()
	}
	return b.String()
}

// summarise says what was chosen, and how far that can be trusted.
func (a *app) summarise(choices []config.Choice, s *config.Settings) {
	others, which := map[string]int{}, text.Count(len(choices), "port")
	for _, c := range choices {
		if c.Port == port.Host() || len(choices) == 1 {
			cgo := ""
			if c.Cgo {
				cgo = ", needs cgo"
			}
			a.Printf("choosing for %s... %s (%s%s)\n%s", c.Port, chosen(c.Port, c.Backend, s), c.Basis(a.Paint), cgo, text.Wrap("    ", c.Reason))
			which = "the other ports"
			continue
		}
		if s.PoolsAlone() {
			others[c.Pools().String()]++
		} else {
			others[c.Backend.Kind]++
		}
	}
	if len(others) > 0 {
		kinds := slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(others))), func(a, b string) int { return others[b] - others[a] })
		for i, kind := range kinds {
			kinds[i] = fmt.Sprintf("%s on %d", kind, others[kind])
		}
		a.Printf("choosing for %s... see %s\n%s", which, gen.TableName, text.Wrap("    ", strings.Join(kinds, ", ")))
	}
	assumed, outdated := 0, 0
	for _, c := range choices {
		if c.Evidence == config.Assumed && c.Backend.Kind != port.None {
			assumed++
		} else if c.Outdated {
			outdated++
		}
	}
	write := "`" + a.command("probe", "--target=PORT", "--write") + "`"
	if assumed > 0 {
		a.Printf("expected to work, but not probed: %s\n%s", text.Count(assumed, "target"), text.Wrap("    ", "To probe one, use a kit, or run "+write+"."))
	}
	if outdated > 0 {
		a.Printf("probed with other code than today's: %s\n%s", text.Count(outdated, "target"), text.Wrap("    ", "To refresh one, run "+write+"."))
	}
	if n := len(s.Ports) - len(choices); n > 0 {
		a.Printf("not in --target, so given the fallback: %s\n    There, opening %s fails with errors.ErrUnsupported.\n", text.Count(n, "port"), aThing(s))
	}
}

// announce says what has changed that the user may not have meant to change.
func (a *app) announce(before map[port.Port]port.Backend, choices []config.Choice, s *config.Settings, l *config.Lock) {
	if len(before) == 0 && l.Package == "main" {
		a.Warnf("the output is now part of package main; to give it a package of its own, delete these files and run `semaconf init`")
	}
	a.warnOfDropped(before, s)
	if s.Sets() {
		for _, rift := range config.Rifts(choices) {
			a.Warnf("%s", rift)
		}
	} else if s.Permits() {
		a.printWhatKindsDoToPools(choices, s, l)
	}
	if a.printSwitches(before, choices, s) && s.Sets() {
		a.Printf("%s", text.Wrap("    ", "The back end has changed. Running programs on those ports must all restart, and their old sets must be removed first, with `"+program()+" remove PATH`."))
	}
}

// warnOfDropped names the ports that worked in the output that was written, and are no longer targets.
func (a *app) warnOfDropped(written map[port.Port]port.Backend, s *config.Settings) {
	targets := s.Targets()
	dropped := slices.DeleteFunc(slices.SortedFunc(maps.Keys(written), port.Compare), func(p port.Port) bool {
		return written[p].Kind == port.None || slices.Contains(targets, p)
	})
	if len(dropped) > 0 {
		a.Warnf("dropped %s from the targets: %s. A list of targets replaces the last one, so name all that you want to keep",
			text.Count(len(dropped), "port"), port.List(dropped, s.Ports))
	}
}

// printWhatKindsDoToPools says what --prefer, --require and --via change in a package that has pools and no sets.
func (a *app) printWhatKindsDoToPools(choices []config.Choice, s *config.Settings, l *config.Lock) {
	flags := strings.Join(config.Flags{Prefer: s.Flags.Prefer, Require: s.Flags.Require, Via: s.Flags.Via}.Args(), " ")
	if flags == "" {
		return
	}
	without := *s
	without.Flags.Prefer, without.Flags.Require, without.Flags.Via = nil, "", ""
	changed := port.Groups{All: s.Ports}
	for _, c := range choices {
		if usual := config.Choose(c.Port, &without, l).Pools(); usual != c.Pools() {
			changed.Add(fmt.Sprintf("%s, in place of %s", c.Pools(), usual), c.Port)
		}
	}
	for _, change := range changed.Messages {
		a.Warnf("%s gives %s %s", flags, changed.Ports(change), change)
	}
	if len(changed.Messages) == 0 {
		a.Notef("%s changes nothing in how these targets' pools lock or wait", flags)
	}
}

// printSwitches names the ports whose back end is not the one that was written,
// and reports whether any of them could have had sets.
func (a *app) printSwitches(written map[port.Port]port.Backend, choices []config.Choice, s *config.Settings) (hadSets bool) {
	if len(written) == 0 {
		return false
	}
	now, all := map[port.Port]port.Backend{}, maps.Clone(written)
	for _, c := range choices {
		now[c.Port], all[c.Port] = c.Backend, c.Backend
	}
	switched, none := port.Groups{All: s.Ports}, port.Backend{Kind: port.None}
	for _, p := range slices.SortedFunc(maps.Keys(all), port.Compare) {
		if from, to := cmp.Or(written[p], none), cmp.Or(now[p], none); chosen(p, from, s) != chosen(p, to, s) {
			switched.Add(chosen(p, from, s)+" -> "+chosen(p, to, s), p)
			hadSets = hadSets || from != none
		}
	}
	for _, change := range switched.Messages {
		a.Printf("%s", text.Wrap("", switched.Ports(change)+": "+change))
	}
	return hadSets
}

func (a *app) printChanges(changes []folder.Change, pkg string) {
	removed := len(slices.DeleteFunc(slices.Clone(changes), func(c folder.Change) bool { return c.New != nil }))
	switch written := text.Count(len(changes)-removed, "file"); {
	case len(changes) == 0:
		a.Printf("package %s is up to date\n", pkg)
	case removed > 0:
		a.Printf("wrote %s of package %s, and removed %d\n", written, pkg, removed)
	default:
		a.Printf("wrote %s of package %s\n", written, pkg)
	}
}
