package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
)

// A Claim is a result and the file that it came from.
type Claim struct {
	probe.Result
	File string
}

// Merge records claims from other machines, and returns those that it took.
// The outcome does not depend on their order.
//
// Two verdicts on one back end conflict if they differ and have equal rank:
// both emulated, or both not. If any do, Merge changes nothing and describes
// them. With replace, claims win over semaconf.lock, though not over each other.
// A claim about today's code always wins over an outdated result in semaconf.lock.
func (l *Lock) Merge(claims []Claim, replace bool) (taken []Claim, conflicts []string) {
	claims = slices.DeleteFunc(slices.Clone(claims), func(c Claim) bool { return !c.Verdict.Conclusive() })
	for i := range claims {
		claims[i].Emulated = stable(claims[i].Result).Emulated
	}
	slices.SortFunc(claims, func(a, b Claim) int {
		return cmp.Or(probe.Compare(a.Result, b.Result), cmp.Compare(rank(b), rank(a)), cmp.Compare(age(a.Result), age(b.Result)), cmp.Compare(encodeResult(a.Result), encodeResult(b.Result)))
	})
	var best []Claim
	for _, c := range claims {
		var rival Claim
		if n := len(best); n > 0 && probe.Compare(best[n-1].Result, c.Result) == 0 {
			rival = best[n-1]
		} else {
			if i, found := slices.BinarySearchFunc(l.Results, c.Result, probe.Compare); found && !replace && age(l.Results[i]) <= age(c.Result) {
				rival = Claim{l.Results[i], LockName}
			}
			best = append(best, c)
			if rival.Verdict == c.Verdict && rank(rival) == rank(c) && age(rival.Result) < age(c.Result) {
				best[n] = rival // semaconf.lock already says the same of today's code.
			}
		}
		if rival.Verdict != "" && rival.Verdict != c.Verdict && rank(rival) == rank(c) {
			conflicts = append(conflicts, fmt.Sprintf("%s on %s: %s says %s, but %s says %s",
				c.Backend(), c.Target, rival.File, rival.Verdict, c.File, c.Verdict))
		}
	}
	if len(conflicts) > 0 {
		return nil, conflicts
	}
	for _, c := range best {
		if l.Record(c.Result) {
			taken = append(taken, c)
		}
	}
	return taken, nil
}

// age is lower for a result that says more about today's code.
func age(r probe.Result) int {
	switch {
	case source.Outdated(r, false):
		return 2
	case source.Outdated(r, true):
		return 1
	}
	return 0
}

func rank(c Claim) int {
	if c.Emulated {
		return 0
	}
	return 1
}
