// Package buildtag writes build constraints that match exact sets of ports.
package buildtag

import (
	"go/build/constraint"
	"slices"

	"github.com/semaconf/semaconf/internal/port"
)

// For returns a constraint that holds for the plain ports, for the cgo ports
// when cgo is on, and for nothing else. It returns nil if there are no ports.
func For(plain, cgo []port.Port) constraint.Expr {
	withCgo := exactly(cgo)
	if withCgo != nil {
		withCgo = And(withCgo, Tag("cgo"))
	}
	return Or(exactly(plain), withCgo)
}

// exactly has one term for each set of systems that share their processors.
func exactly(ports []port.Port) constraint.Expr {
	arches := map[string][]string{}
	var systems []string
	for _, p := range slices.SortedFunc(slices.Values(ports), port.Compare) {
		if arches[p.OS] == nil {
			systems = append(systems, p.OS)
		}
		arches[p.OS] = append(arches[p.OS], p.Arch)
	}
	var all constraint.Expr
	for len(systems) > 0 {
		shared := arches[systems[0]]
		alike := func(goos string) bool { return slices.Equal(arches[goos], shared) }
		var anyOS, anyArch constraint.Expr
		for _, goos := range systems {
			if alike(goos) {
				anyOS = Or(anyOS, system(goos, alike))
			}
		}
		for _, arch := range shared {
			anyArch = Or(anyArch, Tag(arch))
		}
		all, systems = Or(all, And(anyOS, anyArch)), slices.DeleteFunc(systems, alike)
	}
	return all
}

// system matches goos, keeping out a system that shares its tag unless wanted.
func system(goos string, wanted func(string) bool) constraint.Expr {
	if derived, ok := port.Derived[goos]; ok && !wanted(derived) {
		return And(Tag(goos), Not(Tag(derived)))
	}
	return Tag(goos)
}

// Tag matches one build tag.
func Tag(name string) constraint.Expr { return &constraint.TagExpr{Tag: name} }

// And matches both x and y.
func And(x, y constraint.Expr) constraint.Expr { return &constraint.AndExpr{X: x, Y: y} }

// Not matches all that x does not.
func Not(x constraint.Expr) constraint.Expr { return &constraint.NotExpr{X: x} }

// Or matches either x or y. A nil one matches nothing.
func Or(x, y constraint.Expr) constraint.Expr {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	return &constraint.OrExpr{X: x, Y: y}
}
