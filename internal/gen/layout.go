// Package gen renders a plan: as the files of the generated package, as the
// folder for a C project, and as tables. It does no I/O.
package gen

import (
	"go/build/constraint"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
)

// Every generated package has these two files.
const (
	APIName      = "sema.go"
	DefaultsName = "sema_defaults.go"
)

// These are the top folder's other files, apart from the tests and the selections.
const (
	poolName     = "sema_pool.go"
	externalName = "sema_external.go"
	refusalsName = "sema_external_defaults.go"
	implName     = "sema_impl.go"
	fallbackName = "sema_impl_none.go"
)

// A Layout says which files are written for one plan, and under what constraints.
type Layout struct {
	choices  []config.Choice
	settings *config.Settings
	builds   []planned
	top      []output
	below    func() []source.File // see findBelow
}

// A planned is a build that does not get the fallback.
type planned struct {
	config.Choice
	cgoOn bool
}

func (b planned) tags() []string {
	if b.cgoOn {
		return []string{"cgo"}
	}
	return nil
}

// An output is one file of the top folder.
type output struct {
	name       string
	constraint constraint.Expr // nil if the file is built everywhere
	part       source.Part

	// isFor says which builds must select the file. It is given nil for those that
	// get the fallback. It does not read the constraint, so it can be used to check that.
	isFor func(*planned) bool
}

// GenerateTag is set by the go generate command when it lists the files that it will read.
// It excludes every file that a later run might delete: see Retired.
const GenerateTag = "generate"

var generating = tag(GenerateTag)

// NewLayout lays out a plan, with the parts that the settings ask for.
func NewLayout(choices []config.Choice, s *config.Settings) Layout {
	l := Layout{choices: choices, settings: s}
	for _, c := range choices {
		if c.Backend.Kind == port.None {
			continue
		}
		l.builds = append(l.builds, planned{c, true})
		if !c.Cgo || !s.Sets() {
			l.builds = append(l.builds, planned{c, false})
		}
	}
	l.addAPI()
	l.addSelections()
	if s.Flags.Tests {
		l.addSuite()
	}
	l.below = sync.OnceValue(l.findBelow)
	return l
}

// template returns the code in one of the top folder's templates.
func (l Layout) template(name string) source.Part {
	files := source.In(source.Top)
	if l.settings.PoolsAlone() {
		files = slices.Concat(source.In(source.PoolsAlone), files)
	}
	return files[slices.IndexFunc(files, func(f source.File) bool { return f.Name == name })].Part()
}

func everyBuild(*planned) bool { return true }

// addAPI adds the files that every port builds, and the fallback.
func (l *Layout) addAPI() {
	api, fallback := l.template(APIName), l.template(fallbackName)
	// A program that is built with the tag "generate" still has sets, so their files cannot be deleted.
	// Instead their code is part of two files that every plan has.
	if l.settings.Sets() {
		api, fallback = source.Join(api, l.template("sema_set.go")), source.Join(fallback, l.template("sema_impl_none_set.go"))
	}
	var unplanned constraint.Expr
	if len(l.builds) > 0 {
		unplanned = or(not(constraintFor(l.builds)), generating)
	}
	l.top = append(l.top,
		output{APIName, nil, api, everyBuild},
		output{DefaultsName, nil, source.Join(l.template(DefaultsName), l.goTable()), everyBuild},
		output{fallbackName, unplanned, fallback, func(b *planned) bool { return b == nil }},
	)
	if l.settings.Permits() {
		l.top = append(l.top, output{poolName, not(generating), l.template(poolName), everyBuild})
	}
	if l.settings.Interop() != "" {
		l.top = append(l.top,
			output{externalName, not(generating), l.template(externalName), everyBuild},
			output{refusalsName, not(generating), source.Join(l.template(refusalsName), l.goRefusals()), everyBuild},
		)
	}
}

// addSuite adds the conformance suite, less the tests of any part that is left out.
func (l *Layout) addSuite() {
	const suite = "sema_conformance_"
	leftOut := map[string]bool{"set": !l.settings.Sets(), "pool": !l.settings.Permits(), "external": l.settings.Interop() == ""}
	for _, f := range source.In(source.Top) {
		topic, inSuite := strings.CutPrefix(f.Name, suite)
		if part, _, _ := strings.Cut(topic, "_"); !inSuite || leftOut[part] {
			continue
		}
		isFor := func(b *planned) bool { return b != nil && f.Matches(b.Port, b.tags()...) }
		if builds := l.buildsWhere(isFor); len(builds) > 0 {
			l.top = append(l.top, output{f.Name, and(constraintFor(builds), not(generating)), f.Part(), isFor})
		}
	}
}

func (l Layout) buildsWhere(holds func(*planned) bool) []planned {
	return slices.DeleteFunc(slices.Clone(l.builds), func(b planned) bool { return !holds(&b) })
}

// bare stands for the ports that get the fallback. No template is written for its sake alone.
var bare = port.Port{OS: "plan9", Arch: "other"}

// Two endings of a template's name keep its code out of output that has no use for it.
const (
	// Pools alone do not need x_sets.go. Other plans get it at the end of x.go, since go generate fails if a file of base is deleted.
	setsSuffix = "_sets.go"

	// Only semaconf's own commands need x_tool.go.
	toolSuffix = "_tool.go"
)

// findBelow returns the files of the packages that the top folder imports, less those that no target builds.
func (l Layout) findBelow() (below []source.File) {
	files := map[string]source.File{}
	add := func(p port.Port, b *planned, tags []string) {
		var imports []string
		for _, o := range l.top {
			if o.isFor(b) {
				imports = append(imports, o.part.Dirs()...)
			}
		}
		for _, f := range slices.Concat(source.Built(p, tags, imports...), source.Built(p, append(tags, "race"), imports...)) {
			files[f.Path()] = f
		}
	}
	add(bare, nil, nil)
	for _, b := range l.builds {
		add(b.Port, &b, b.tags())
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		stem := strings.TrimSuffix(name, ".go")
		switch annex, hasAnnex := files[stem+setsSuffix]; {
		case strings.HasSuffix(name, setsSuffix), strings.HasSuffix(name, toolSuffix):
		case hasAnnex && !l.settings.PoolsAlone():
			below = append(below, files[name].With(annex))
		default:
			below = append(below, files[name])
		}
	}
	return below
}

func (l Layout) find(p port.Port, cgo bool) *planned {
	if i := slices.IndexFunc(l.builds, func(b planned) bool { return b.Port == p && b.cgoOn == cgo }); i >= 0 {
		return &l.builds[i]
	}
	return nil
}

// BackendFile returns the name and constraint of the file that selects p's back end, or its fallback.
func (l Layout) BackendFile(p port.Port) (string, constraint.Expr) {
	b := l.find(p, true)
	i := slices.IndexFunc(l.top, func(o output) bool { return strings.HasPrefix(o.name, "sema_impl") && o.isFor(b) })
	return l.top[i].name, l.top[i].constraint
}

// Planned returns the source files of the top folder that a build for p must select, sorted.
func (l Layout) Planned(p port.Port, cgo bool) (names []string) {
	b := l.find(p, cgo)
	for _, o := range l.top {
		if o.isFor(b) {
			names = append(names, o.name)
		}
	}
	slices.Sort(names)
	return names
}
