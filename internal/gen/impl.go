package gen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
)

// The few short files that hold the plan. Each selects some of the template packages
// for some builds. The files inplace_*.go in the templates show what they declare.

// A selection is the name and the code of such a file.
type selection struct{ name, code string }

// addSelections gives each build one selection for each part of the output.
func (l *Layout) addSelections() {
	if len(l.builds) == 0 { // Every package has a file of this name.
		l.addSelection(selection{implName, "// No target has a back end, so every build gets the fallback in " + fallbackName + ".\n"}, everyBuild)
	}
	first := l.firstBackend()
	l.addEach(func(b *planned) selection {
		if b == nil {
			return selection{}
		}
		s := l.selectBackend(*b)
		if s == first {
			s.name = implName
		}
		return s
	})
	for _, flag := range port.LinkFlags {
		dir := source.LinkDir(flag)
		link := selection{"sema_link_" + dir[strings.LastIndex(dir, "/")+1:] + ".go", fmt.Sprintf("import _ %q // The C library needs %s for its semaphores.\n", source.Module+"/"+dir, flag)}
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
		if chosen[keyOf(&b)] = s; !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	for _, s := range all {
		if s.name != "" {
			l.addSelection(s, func(b *planned) bool { return chosen[keyOf(b)] == s })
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
	body := "package sema\n\n"
	if imports := source.ImportsFor(s.code); imports != "" {
		body += "import (\n" + imports + ")\n\n"
	}
	l.top = append(l.top, output{s.name, and(expr, not(generating)), source.NewFile(s.name, []byte(body+s.code)), isFor})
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
	semSets        = semset.Sets{Backend: %s}
	semUnsupported error
)
`

func (l Layout) selectBackend(b planned) selection {
	if !l.settings.Sets() {
		return selection{implName, "// These ports are the package's targets.\nvar semUnsupported error\n"}
	}
	name, code := b.Backend.Kind, b.Port.Code(b.Backend)
	switch {
	case b.Cgo:
		name += "_cgo"
	case slices.IndexFunc(port.AllBackends, func(other port.Backend) bool { return other.Kind == name }) != slices.Index(port.AllBackends, b.Backend):
		name += "_" + b.Backend.Via // It is not the kind's first route.
	}
	pkg, _, _ := strings.Cut(code, ".")
	return selection{"sema_impl_" + name + ".go", fmt.Sprintf(backendCode, b.Backend.Kind, b.Backend.Via, pkg, code)}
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
		return selection{"sema_pool_futex.go", "// A pool's waiters sleep until they are woken.\nvar semPoolFutex = " + source.FutexCode + "\n"}
	}
	return selection{"sema_pool_poll.go", "// These builds have no futex that they may use, so a pool's waiters poll.\nvar semPoolFutex semwait.Futex\n"}
}

func (l Layout) selectRoutes(b *planned) selection {
	posix, sysv := noPOSIX, noSysV
	if b != nil {
		posix, sysv = l.routes(*b)
	}
	name := strings.Join(slices.Compact([]string{posix.word(), sysv.word()}), "_")
	return selection{"sema_external_" + name + ".go", fmt.Sprintf("var (\n\tsemPOSIX = %s\n\tsemSysV  = %s\n)\n", posix.code, sysv.code)}
}
