package gen

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
)

// The few short files that hold the plan. Each selects some of the template packages
// for some builds. The files inplace_*.go in the templates show what they declare.

// A selection is the name and the code of such a file.
type selection struct {
	name string // no other code has the same
	code port.Code
}

// The prefix keeps a common word such as "set" free for the user's own files.
var (
	setPackage      = port.Package{Dir: source.Templates + "/set", As: "semset"}
	waitPackage     = port.Package{Dir: source.Templates + "/wait", As: "semwait"}
	externalPackage = port.Package{Dir: source.Templates + "/external", As: "semexternal"}
)

// addSelections gives each build one selection for each part of the output.
func (l *Layout) addSelections() {
	if len(l.builds) == 0 { // Every package has a file of this name.
		l.addSelection(selection{implName, port.Codef("// Every build gets the fallback in %s.\n", fallbackName)}, everyBuild)
	}
	first := l.firstBackend()
	l.addEach(func(b *planned) selection {
		if b == nil {
			return selection{}
		}
		s := l.selectBackend(*b)
		if s.name == first.name {
			s.name = implName
		}
		return s
	})
	for _, flag := range port.LinkFlags {
		pkg := source.Link(flag)
		code := port.Code{Text: "// That import gives the linker " + flag + ", which the C library needs for its semaphores.\n", Packages: []port.Package{pkg}}
		link := selection{"sema_link_" + path.Base(pkg.Dir) + ".go", code}
		l.addSelection(link, func(b *planned) bool { return b != nil && slices.Contains(l.linkFlags(*b), flag) })
	}
	if l.settings.Permits() {
		l.addEach(selectPoolFutex)
	}
	if l.settings.Interop() != "" {
		l.addEach(l.selectRoutes)
	}
}

// addEach adds a file for each selection that choose gives. It is given nil for the builds that get the fallback.
func (l *Layout) addEach(choose func(*planned) selection) {
	chosen := map[buildKey]selection{keyOf(nil): choose(nil)}
	all := []selection{choose(nil)}
	for _, b := range l.builds {
		s := choose(&b)
		if chosen[keyOf(&b)] = s; !slices.ContainsFunc(all, func(other selection) bool { return other.name == s.name }) {
			all = append(all, s)
		}
	}
	for _, s := range all {
		if s.name != "" {
			l.addSelection(s, func(b *planned) bool { return chosen[keyOf(b)].name == s.name })
		}
	}
}

type buildKey struct {
	port  port.Port
	cgoOn bool
}

func keyOf(b *planned) buildKey {
	if b == nil {
		return buildKey{}
	}
	return buildKey{b.Port, b.cgoOn}
}

func (l *Layout) addSelection(s selection, isFor func(*planned) bool) {
	expr := constraintFor(l.buildsWhere(isFor))
	if isFor(nil) { // The file is for every build but those that have another.
		expr = not(constraintFor(l.buildsWhere(func(b *planned) bool { return !isFor(b) })))
	} else if expr == nil {
		return
	}
	l.top = append(l.top, output{s.name, and(expr, not(generating)), source.PartOf(s.code), isFor})
}

// firstBackend returns the selection that goes into implName.
func (l Layout) firstBackend() selection {
	if len(l.builds) == 0 {
		return selection{}
	}
	return l.selectBackend(slices.MinFunc(l.builds, func(a, b planned) int {
		return cmp.Compare(slices.Index(port.AllBackends, a.Backend), slices.Index(port.AllBackends, b.Backend))
	}))
}

const backendCode = `const (
	semKind     = %q
	semVia      = %q
	semMaxValue = %s.MaxValue
)

var (
	semSets        = %s.Sets{Backend: %s}
	semUnsupported error
)
`

func (l Layout) selectBackend(b planned) selection {
	if !l.settings.Sets() {
		return selection{implName, port.Codef("// These ports are the package's targets.\nvar semUnsupported error\n")}
	}
	name := b.Backend.Kind
	switch {
	case b.Cgo:
		name += "_cgo"
	case slices.IndexFunc(port.AllBackends, func(other port.Backend) bool { return other.Kind == name }) != slices.Index(port.AllBackends, b.Backend):
		name += "_" + b.Backend.Via // It is not the kind's first route.
	}
	return selection{"sema_impl_" + name + ".go", port.Codef(backendCode, b.Backend.Kind, b.Backend.Via, b.Backend.Package(), setPackage, b.Port.Code(b.Backend))}
}

// linkFlags returns the flags for the calls that a build makes through cgo.
func (l Layout) linkFlags(b planned) (flags []string) {
	posix, sysv := l.routes(b)
	if b.cgoOn && l.settings.Sets() || sysv.isCgo {
		flags = b.Link
	}
	if posix.isCgo && l.settings.Interop() == config.InteropLibc {
		flags = slices.Concat(flags, b.POSIXLink())
	}
	return flags
}

func selectPoolFutex(b *planned) selection {
	if b != nil && source.PoolsHaveFutex(b.Port, b.Backend) {
		return selection{"sema_pool_futex.go", port.Codef("// A pool's waiters sleep until they are woken.\nvar semPoolFutex = %s\n", port.FutexCalls)}
	}
	return selection{"sema_pool_poll.go", port.Codef("// These builds have no futex that they may use, so a pool's waiters poll.\nvar semPoolFutex %s.Futex\n", waitPackage)}
}

func (l Layout) selectRoutes(b *planned) selection {
	posix, sysv := noPOSIX, noSysV
	if b != nil {
		posix, sysv = l.routes(*b)
	}
	name := strings.Join(slices.Compact([]string{posix.word(), sysv.word()}), "_")
	return selection{"sema_external_" + name + ".go", port.Codef("var (\n\tsemPOSIX = %s\n\tsemSysV  = %s\n)\n", posix.code, sysv.code)}
}
