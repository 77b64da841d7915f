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

// refusalsTemplate is the part of the defaults table that is about Externals.
const refusalsTemplate = "external_defaults.go"

// implName is the file that holds the plan's first back end.
const implName = "sema_impl.go"

// A Layout says which templates are written for one plan, and under what names
// and constraints. It does no I/O.
type Layout struct {
	choices []config.Choice
	ports   []port.Port // all that the settings know
	header  string
	permits bool
	interop string
	builds  []targetBuild // one for each of the choices that has a back end
	outputs []output
}

// A targetBuild holds the tags that pick one target's templates, with cgo on and off.
type targetBuild struct {
	config.Choice
	cgoOn, cgoOff []string
}

// An output is one template as one file of the generated package.
type output struct {
	name       string
	constraint constraint.Expr // nil if the file is built everywhere
	template   scratch.Source
}

// NewLayout lays out a plan, with pools, Externals and the conformance suite if the settings ask for them.
func NewLayout(choices []config.Choice, s *config.Settings) Layout {
	l := Layout{choices: choices, ports: s.Ports, header: s.Header(), permits: s.Permits(), interop: s.Interop()}
	for _, c := range choices {
		if c.Backend.Kind != port.None {
			l.builds = append(l.builds, targetBuild{c, l.tags(c, true), l.tags(c, false)})
		}
	}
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

// The go generate command sets this tag when it lists the files that it will read.
// It excludes every file that a later run might delete: see Retire.
var generating = tag("generate")

// unplanned stands for every port that has no back end.
var unplanned = config.Choice{Port: port.Port{OS: "other", Arch: "other"}}

// constraint returns a template's constraint in the output, and whether the plan uses the template.
func (l Layout) constraint(f scratch.Source) (expr constraint.Expr, used bool) {
	switch {
	case f.Name == apiTemplate, f.Name == defaultsTemplate:
		return nil, true
	case f.Constraint != nil && !strings.Contains(f.Constraint.String(), "sema"): // The template suits every back end.
		return and(f.Constraint, not(generating)), true
	case !f.Matches(unplanned.Port, l.tags(unplanned, true)...): // The template needs a back end.
		with := l.portsWith(f, true)
		return and(with, not(generating)), with != nil
	}
	// The template stands in for a back end.
	switch without := l.portsWith(f, false); {
	case f.Name == fallbackTemplate && without == nil:
		return nil, true
	case f.Name == fallbackTemplate:
		return or(not(without), generating), true
	case without != nil:
		return and(not(without), not(generating)), true
	}
	return not(generating), true
}

// portsWith returns the constraint for the builds with a back end that do use f,
// or for those that do not. It is nil if there are none.
func (l Layout) portsWith(f scratch.Source, uses bool) constraint.Expr {
	var plain, cgo, noCgo []port.Port
	for _, c := range l.builds {
		on := f.Matches(c.Port, c.cgoOn...) == uses
		off := !c.Cgo && f.Matches(c.Port, c.cgoOff...) == uses
		switch {
		case on && off:
			plain = append(plain, c.Port)
		case on:
			cgo = append(cgo, c.Port)
		case off:
			noCgo = append(noCgo, c.Port)
		}
	}
	return constraintFor(plain, cgo, noCgo)
}

// tags returns the build tags that pick the templates for a build of c's port.
func (l Layout) tags(c config.Choice, cgo bool) []string {
	if c.Cgo && !cgo {
		c = config.Choice{Port: c.Port} // The build gets the fallback.
	}
	link := c.Link
	var interop []string
	switch l.interop {
	case config.InteropDefault:
		interop = []string{"sema_interop"}
	case config.InteropLibc:
		interop, link = []string{"sema_interop", "sema_interop_libc"}, slices.Concat(link, c.POSIXLink())
	}
	tags := append(scratch.Tags(c.Backend, link, l.permits), interop...)
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == "cgo" && !cgo })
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
		if c.Port == p {
			choice = c
		}
	}
	tags := l.tags(choice, cgo)
	for _, o := range l.outputs {
		if o.template.Matches(p, tags...) {
			names = append(names, o.name)
		}
	}
	slices.Sort(names)
	return names
}
