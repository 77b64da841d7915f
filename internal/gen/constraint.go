package gen

import (
	"cmp"
	"go/build/constraint"
	"slices"

	"github.com/semaconf/semaconf/internal/port"
)

// constraintFor returns a build constraint that holds for the builds and for nothing else.
// It is nil if there are none.
func constraintFor(builds []planned) constraint.Expr {
	has := map[buildKey]bool{}
	for _, b := range builds {
		has[keyOf(&b)] = true
	}
	var plain, cgo, noCgo []port.Port
	for b := range has {
		switch other := has[buildKey{b.port, !b.cgoOn}]; {
		case b.cgoOn && other:
			plain = append(plain, b.port)
		case b.cgoOn:
			cgo = append(cgo, b.port)
		case !other:
			noCgo = append(noCgo, b.port)
		}
	}
	all := exactly(plain)
	if len(cgo) > 0 {
		all = or(all, and(exactly(cgo), tag("cgo")))
	}
	if len(noCgo) > 0 {
		all = or(all, and(exactly(noCgo), not(tag("cgo"))))
	}
	return all
}

// exactly covers the ports with terms of the form (systems) && (processors).
// To keep the constraint short, it always adds the term that covers the most ports.
func exactly(ports []port.Port) (all constraint.Expr) {
	for left := slices.SortedFunc(slices.Values(ports), port.Compare); len(left) > 0; {
		var best term
		for _, p := range left {
			if t := termFor(p.OS, left); len(t.systems)*len(t.arches) > len(best.systems)*len(best.arches) {
				best = t
			}
		}
		all = or(all, best.constraint())
		left = slices.DeleteFunc(left, func(p port.Port) bool {
			return slices.Contains(best.systems, p.OS) && slices.Contains(best.arches, p.Arch)
		})
	}
	return all
}

// A term stands for each of its systems on each of its processors.
type term struct{ systems, arches []string }

// termFor returns the processors of goos, with every system that has all of them.
func termFor(goos string, ports []port.Port) (t term) {
	for _, p := range ports {
		if p.OS == goos {
			t.arches = append(t.arches, p.Arch)
		}
	}
	shared := map[string]int{}
	for _, p := range ports {
		if slices.Contains(t.arches, p.Arch) {
			if shared[p.OS]++; shared[p.OS] == len(t.arches) {
				t.systems = append(t.systems, p.OS)
			}
		}
	}
	return t
}

func (t term) constraint() constraint.Expr {
	var anyOS, anyArch constraint.Expr
	for _, goos := range t.systems {
		// Each system is named, since not every tool knows that solaris matches illumos too.
		if derived := port.Derived[goos]; derived != "" && !slices.Contains(t.systems, derived) {
			anyOS = or(anyOS, and(tag(goos), not(tag(derived))))
		} else {
			anyOS = or(anyOS, tag(goos))
		}
	}
	for _, arch := range t.arches {
		anyArch = or(anyArch, tag(arch))
	}
	return and(anyOS, anyArch)
}

func tag(name string) constraint.Expr { return &constraint.TagExpr{Tag: name} }

// not leaves a nil x as it is, for and to pass over.
func not(x constraint.Expr) constraint.Expr {
	if x == nil {
		return nil
	}
	return &constraint.NotExpr{X: x}
}

// and matches both x and y. It passes over one that is nil.
func and(x, y constraint.Expr) constraint.Expr {
	if x == nil || y == nil {
		return cmp.Or(x, y)
	}
	return &constraint.AndExpr{X: x, Y: y}
}

// or matches either x or y. It passes over one that is nil.
func or(x, y constraint.Expr) constraint.Expr {
	if x == nil || y == nil {
		return cmp.Or(x, y)
	}
	return &constraint.OrExpr{X: x, Y: y}
}
