// Package gen turns a plan into the files of the generated package, compares
// them with a folder, writes them, and type-checks the result.
package gen

import (
	"cmp"
	"fmt"
	"go/build/constraint"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratch"
)

// The templates that every plan uses, whatever its back ends.
const (
	apiTemplate      = "sema.go"
	defaultsTemplate = "defaults.go"
	fallbackTemplate = "none.go"
)

// A plan with permits also has these two, whatever its back ends.
const (
	poolTemplate         = "pool.go"
	poolFallbackTemplate = "pool_none.go"
)

// implName is the file that holds the plan's first back end.
const implName = "sema_impl.go"

// readingOrder lists the families of templates from the API down to the system.
// A family that is not listed comes last.
var readingOrder = []string{"set", "system", "futex", "sysv", "posix", "libc", "pool", "conformance"}

// A Layout says which templates go into which files, for one plan. It does no I/O.
type Layout struct {
	choices []config.Choice
	permits bool
	units   []*unit
}

// A unit is one file of the output: the templates that share a build constraint.
type unit struct {
	name       string
	constraint constraint.Expr // nil if the file is built everywhere
	parts      []scratch.Source
}

// NewLayout lays out a plan, with pools and the conformance suite if the settings ask for them.
func NewLayout(choices []config.Choice, s *config.Settings) Layout {
	l := Layout{choices: choices, permits: s.Permits()}
	joinable := map[string]*unit{}
	for _, f := range templates() {
		name := outputName(f)
		expr, used := l.constraint(f)
		isTest := strings.HasSuffix(name, "_test.go")
		if !used || isTest && !s.Flags.Tests {
			continue
		}
		key := fmt.Sprint(expr, isTest, f.IsGo(), strings.HasPrefix(f.Name, "pool"))
		if expr == nil || joinable[key] == nil {
			joinable[key] = &unit{name: name, constraint: expr}
			l.units = append(l.units, joinable[key])
		}
		joinable[key].parts = append(joinable[key].parts, f)
	}
	for _, b := range port.AllBackends {
		if slices.ContainsFunc(choices, func(c config.Choice) bool { return c.Backend == b }) {
			l.unitWith(b.Template()).name = implName
			return l
		}
	}
	l.units = append(l.units, &unit{name: implName, constraint: not(generating), parts: []scratch.Source{noBackend}})
	return l
}

var noBackend = scratch.Source{Name: "empty.go", Body: []byte(`package sema

// No target has a back end, so every build gets the fallback in sema_impl_none.go.
`)}

// templates returns those that can be part of the output, in reading order.
func templates() []scratch.Source {
	rank := func(f scratch.Source) int {
		if i := slices.IndexFunc(readingOrder, func(family string) bool { return strings.HasPrefix(f.Name, family) }); i >= 0 {
			return i
		}
		return len(readingOrder)
	}
	all := slices.DeleteFunc(slices.Clone(scratch.Sources(scratch.SemaDir)), func(f scratch.Source) bool { return outputName(f) == "" })
	slices.SortFunc(all, func(a, b scratch.Source) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(strings.TrimSuffix(a.Name, "_test.go"), strings.TrimSuffix(b.Name, "_test.go")))
	})
	return all
}

// outputName returns the name of a file that starts with template f,
// or "" if f is never part of the output.
func outputName(f scratch.Source) string {
	switch {
	case f.Name == apiTemplate:
		return f.Name
	case f.Name == defaultsTemplate, strings.HasPrefix(f.Name, "conformance"), strings.HasPrefix(f.Name, "pool") && !f.IsTest():
		return "sema_" + f.Name
	case f.Name == "harness.go":
		return "sema_conformance_harness_test.go"
	case f.Name == "doc.go", f.IsTest(), strings.HasPrefix(f.Name, "harness_"):
		return ""
	}
	return "sema_impl_" + f.Name
}

// The go generate command lists a package's files before it runs semaconf, and
// fails if one of them has then gone. It sets this tag, so every file that a
// later run might delete is excluded by it.
var generating = tag("generate")

// constraint returns a template's constraint in the output, and whether the plan uses the template.
func (l Layout) constraint(f scratch.Source) (expr constraint.Expr, used bool) {
	var plain, cgo []port.Port
	for _, c := range l.choices {
		switch {
		case c.Backend.Kind == port.None, f.Name != fallbackTemplate && f.Name != poolFallbackTemplate && !l.uses(c, f):
		case c.Cgo:
			cgo = append(cgo, c.Port)
		default:
			plain = append(plain, c.Port)
		}
	}
	switch ports := constraintFor(plain, cgo); {
	case f.Constraint == nil, f.Name == fallbackTemplate && ports == nil:
		return nil, true
	case f.Name == fallbackTemplate:
		return or(not(ports), generating), true
	case f.Name == poolTemplate, f.Name == poolFallbackTemplate && ports == nil:
		return not(generating), l.permits
	case f.Name == poolFallbackTemplate:
		return and(not(ports), not(generating)), l.permits
	case !strings.Contains(f.Constraint.String(), "sema"): // The template suits every back end and port.
		return and(f.Constraint, not(generating)), true
	default:
		return and(ports, not(generating)), ports != nil
	}
}

func (l Layout) uses(c config.Choice, f scratch.Source) bool {
	return f.Matches(c.Port, scratch.Tags(c.Backend, c.Link, l.permits)...)
}

func (l Layout) unitWith(template string) *unit {
	return l.units[slices.IndexFunc(l.units, func(u *unit) bool {
		return slices.ContainsFunc(u.parts, func(f scratch.Source) bool { return f.Name == template })
	})]
}

// BackendFile returns the name and constraint of the file that holds b, which must be in the plan.
func (l Layout) BackendFile(b port.Backend) (string, constraint.Expr) {
	u := l.unitWith(cmp.Or(b.Template(), fallbackTemplate))
	return u.name, u.constraint
}

// Planned returns the source files that a build for p must select, sorted.
// It does not read the output's constraints, so it can be used to check them.
func (l Layout) Planned(p port.Port, cgo bool) (names []string) {
	choice := config.Choice{Port: p}
	for _, c := range l.choices {
		if c.Port == p && (cgo || !c.Cgo) {
			choice = c
		}
	}
	for _, u := range l.units {
		if slices.ContainsFunc(u.parts, func(f scratch.Source) bool { return l.uses(choice, f) }) {
			names = append(names, u.name)
		}
	}
	slices.Sort(names)
	return names
}
