package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// earlier is what the folder held before generate ran.
type earlier struct {
	flags    config.Flags
	backends map[port.Port]port.Backend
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
			a.Printf("choosing for %s... %s (%s%s)\n%s", c.Port, c.Backend, c.Basis(a.Paint), cgo, text.Wrap("    ", c.Reason))
			which = "the other ports"
			continue
		}
		others[c.Backend.Kind]++
	}
	if len(others) > 0 {
		kinds := slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(others))), func(a, b string) int { return others[b] - others[a] })
		for i, kind := range kinds {
			kinds[i] = fmt.Sprintf("%s on %d", kind, others[kind])
		}
		a.Printf("choosing for %s... %s (see %s)\n", which, strings.Join(kinds, ", "), gen.TableName)
	}
	assumed, outdated := 0, 0
	for _, c := range choices {
		if c.Evidence == config.Assumed && c.Backend.Kind != port.None {
			assumed++
		} else if c.Outdated {
			outdated++
		}
	}
	write := a.command("probe", "--target=PORT", "--write")
	if assumed > 0 {
		a.Printf("only assumed, with no probe: %s\n    To probe one, run `%s`, or use `semaconf kit`.\n", text.Count(assumed, "target"), text.Line(write))
	}
	if outdated > 0 {
		a.Printf("probed with other code than today's: %s\n    To refresh one, run `%s`.\n", text.Count(outdated, "target"), text.Line(write))
	}
	if n := len(s.Ports) - len(choices); n > 0 {
		a.Printf("not in --target, so given the fallback: %s\n    There, opening a set fails with errors.ErrUnsupported.\n", text.Count(n, "port"))
	}
}

// announce says what has changed that the user may not have meant to change.
func (a *app) announce(before earlier, choices []config.Choice, l *config.Lock) {
	if len(before.backends) == 0 && l.Package == "main" {
		a.Warnf("the output is now part of package main; to give it a package of its own, delete these files and run `semaconf init`")
	}
	name := func(arg string) string { name, _, _ := strings.Cut(arg, "="); return name }
	dropped := slices.DeleteFunc(before.flags.Args(), func(old string) bool {
		return slices.ContainsFunc(l.Flags.Args(), func(arg string) bool { return name(arg) == name(old) })
	})
	if len(dropped) > 0 {
		a.Warnf("dropped the recorded flags %s, as this run was not given them; to go back, run: %s", strings.Join(dropped, " "), a.command("generate", before.flags.Args()...))
	}
	if len(before.backends) == 0 {
		return
	}
	now, all := map[port.Port]port.Backend{}, maps.Clone(before.backends)
	for _, c := range choices {
		now[c.Port], all[c.Port] = c.Backend, c.Backend
	}
	var switched port.Groups
	none, hadSets := port.Backend{Kind: port.None}, false
	for _, p := range slices.SortedFunc(maps.Keys(all), port.Compare) {
		if from, to := cmp.Or(before.backends[p], none), cmp.Or(now[p], none); from != to {
			switched.Add(fmt.Sprintf("%s -> %s", from, to), p)
			hadSets = hadSets || from != none
		}
	}
	for _, change := range switched.Messages {
		a.Printf("%s: %s\n", switched.Ports(change), change)
	}
	if hadSets {
		a.Printf("%s", text.Wrap("    ", "The back end has changed. Running programs on those ports must all restart, and their old sets must be removed first, with `semaconf remove PATH`."))
	}
}

func (a *app) printChanges(changes []gen.Change, pkg string) {
	removed := len(slices.DeleteFunc(slices.Clone(changes), func(c gen.Change) bool { return c.New != nil }))
	switch written := text.Count(len(changes)-removed, "file"); {
	case len(changes) == 0:
		a.Printf("package %s is up to date\n", pkg)
	case removed > 0:
		a.Printf("wrote %s of package %s, and removed %d\n", written, pkg, removed)
	default:
		a.Printf("wrote %s of package %s\n", written, pkg)
	}
}
