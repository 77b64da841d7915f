// Package gen turns a plan into the files of the generated package, compares
// them with a folder, writes them, and type-checks the result.
package gen

import (
	"cmp"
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

// implName is the file that holds the plan's first back end.
const implName = "sema_impl.go"

// A Layout says which templates are written for one plan, and under what names
// and constraints. It does no I/O.
type Layout struct {
	choices []config.Choice
	permits bool
	outputs []output
}

// An output is one template as one file of the generated package.
type output struct {
	name       string
	constraint constraint.Expr // nil if the file is built everywhere
	template   scratch.Source
}

// NewLayout lays out a plan, with pools and the conformance suite if the settings ask for them.
func NewLayout(choices []config.Choice, s *config.Settings) Layout {
	l := Layout{choices: choices, permits: s.Permits()}
	first := firstBackend(choices)
	for _, f := range scratch.Sources(scratch.SemaDir) {
		name := outputName(f)
		if name == "" || strings.HasSuffix(name, "_test.go") && !s.Flags.Tests {
			continue
		}
		if f.Name == first.Template() {
			name = implName
		}
		if expr, used := l.constraint(f); used {
			l.outputs = append(l.outputs, output{name, expr, f})
		}
	}
	if first.Template() == "" {
		l.outputs = append(l.outputs, output{implName, not(generating), noBackend})
	}
	return l
}

// firstBackend returns the back end that goes into implName, or zero if the plan has none.
func firstBackend(choices []config.Choice) port.Backend {
	for _, b := range port.AllBackends {
		if slices.ContainsFunc(choices, func(c config.Choice) bool { return c.Backend == b }) {
			return b
		}
	}
	return port.Backend{}
}

// noBackend stands in for a back end's template, because every package has a file called implName.
var noBackend = scratch.Source{Name: "empty.go", Body: []byte(`package sema

// No target has a back end, so every build gets the fallback in sema_impl_none.go.
`)}

// outputName returns the name of the file that f becomes, or "" if f is never
// part of the output. It only adds to the front of a name, so a suffix such as
// _linux means to the go command what it meant in the template.
func outputName(f scratch.Source) string {
	switch {
	case f.Name == apiTemplate:
		return f.Name
	case f.Name == "harness.go":
		return "sema_conformance_harness_test.go"
	case hasAnyPrefix(f.Name, "conformance"):
		return "sema_" + f.Name
	case f.Name == "doc.go", f.IsTest(), hasAnyPrefix(f.Name, "harness", "operator"):
		return ""
	case f.Name == defaultsTemplate, hasAnyPrefix(f.Name, "pool", "external"):
		return "sema_" + f.Name
	}
	return "sema_impl_" + f.Name
}

func hasAnyPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// The go generate command lists a package's files before it runs semaconf, and
// fails if one of them has then gone. It sets this tag, so every file that a
// later run might delete is excluded by it.
var generating = tag("generate")

// unplanned stands for every port that has no back end.
var unplanned = config.Choice{Port: port.Port{OS: "other", Arch: "other"}}

// constraint returns a template's constraint in the output, and whether the plan uses the template.
func (l Layout) constraint(f scratch.Source) (expr constraint.Expr, used bool) {
	with, without := l.portsWith(f, true), l.portsWith(f, false)
	switch {
	case f.Name == apiTemplate, f.Name == defaultsTemplate, f.Name == fallbackTemplate && without == nil:
		return nil, true
	case f.Name == fallbackTemplate:
		return or(not(without), generating), true
	case f.Constraint != nil && !strings.Contains(f.Constraint.String(), "sema"): // The template suits every back end.
		return and(f.Constraint, not(generating)), true
	case !l.uses(unplanned, f): // The template needs a back end.
		return and(with, not(generating)), with != nil
	case without != nil: // The template stands in for a back end.
		return and(not(without), not(generating)), true
	}
	return not(generating), true
}

// portsWith returns the constraint for the ports whose back end does use f, or
// for those whose back end does not. It is nil if there are none.
func (l Layout) portsWith(f scratch.Source, uses bool) constraint.Expr {
	var plain, cgo []port.Port
	for _, c := range l.choices {
		switch {
		case c.Backend.Kind == port.None, l.uses(c, f) != uses:
		case c.Cgo:
			cgo = append(cgo, c.Port)
		default:
			plain = append(plain, c.Port)
		}
	}
	return constraintFor(plain, cgo)
}

func (l Layout) uses(c config.Choice, f scratch.Source) bool {
	return f.Matches(c.Port, scratch.Tags(c.Backend, c.Link, l.permits)...)
}

// BackendFile returns the name and constraint of the file that holds b, which must be in the plan.
func (l Layout) BackendFile(b port.Backend) (string, constraint.Expr) {
	template := cmp.Or(b.Template(), fallbackTemplate)
	o := l.outputs[slices.IndexFunc(l.outputs, func(o output) bool { return o.template.Name == template })]
	return o.name, o.constraint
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
	for _, o := range l.outputs {
		if l.uses(choice, o.template) {
			names = append(names, o.name)
		}
	}
	slices.Sort(names)
	return names
}
