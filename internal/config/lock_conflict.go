package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
)

// parseBothSides reads a semaconf.lock in which version control may have left conflict markers.
func parseBothSides(name, content string) (*Lock, error) {
	line := conflictLine(content)
	if line == 0 {
		return ParseLock(name, content)
	}
	ours, ourErr := ParseLock(name, side(content, "<<<<<<<"))
	theirs, theirErr := ParseLock(name, side(content, "======="))
	if err := cmp.Or(ourErr, theirErr); err != nil {
		return nil, err
	}
	if subjects := disagreements(ours, theirs); len(subjects) > 0 {
		return nil, fmt.Errorf("%s:%d: the two sides of a merge conflict disagree about %s, so nothing was changed; "+
			"delete the lines that are wrong, then run `semaconf generate`", name, line, strings.Join(subjects, ", "))
	}
	merged := &Lock{Revision: max(ours.Revision, theirs.Revision), Package: cmp.Or(ours.Package, theirs.Package)}
	var claims []Claim
	for _, r := range slices.Concat(ours.Results, theirs.Results) {
		claims = append(claims, Claim{Result: r})
	}
	merged.Merge(claims, false) // Results that agree cannot conflict.
	flags := slices.Compact(slices.Sorted(slices.Values(slices.Concat(ours.Flags.Args(), theirs.Flags.Args()))))
	return merged, merged.Flags.FlagSet().Parse(flags)
}

// side returns content with only that part of each conflict which follows the
// given marker. The other lines are left blank, so that line numbers stay true.
func side(content, marker string) string {
	lines, keep := strings.Split(content, "\n"), true
	for i, line := range lines {
		isMarker := conflictLine(line) > 0
		if isMarker {
			keep = strings.HasPrefix(line, marker) || strings.HasPrefix(line, ">>>>>>>")
		}
		if isMarker || !keep {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}

// disagreements names whatever both sides speak of, and differently.
func disagreements(ours, theirs *Lock) (subjects []string) {
	if ours.Package != theirs.Package && ours.Package != "" && theirs.Package != "" {
		subjects = append(subjects, "the package's name")
	}
	for _, our := range ours.Flags.Args() {
		if their := theirs.Flags.Arg(FlagName(our)); their != "" && their != our {
			subjects = append(subjects, FlagName(our))
		}
	}
	for _, our := range ours.Results {
		p, _ := port.Parse(our.Target)
		if their, found := theirs.Find(p, our.Backend()); found && !Agree(our, their) {
			subjects = append(subjects, fmt.Sprintf("%s on %s", our.Backend(), p))
		}
	}
	return subjects
}

// Agree reports whether two results found the same, in all that a plan depends on.
func Agree(a, b probe.Result) bool {
	sleeps := func(r probe.Result) bool { return r.Costs != nil && r.Costs.TimedWait }
	return a.Verdict == b.Verdict && slices.Equal(a.Link, b.Link) && sleeps(a) == sleeps(b)
}
