package gen

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
)

// An ExternalKind says how an External of one kind is reached on a port, or why it cannot be.
type ExternalKind struct {
	Kind string `json:"kind"`
	Via  string `json:"via,omitempty"`
	Cgo  bool   `json:"cgo,omitempty"`
	Why  string `json:"why,omitempty"` // empty if the kind can be used

	refused   bool // the output's table must keep the call from being made
	needsLibc bool // --interop=libc would give it a route
}

// viaGlibc is the route that speaks glibc's sem_t directly. It calls no C library, so the verdicts
// on POSIX semaphores do not apply to it: the library that was probed may not even be glibc.
const viaGlibc = "glibc-direct"

// A route is how one build reaches other programs' semaphores of some kinds.
type route struct {
	via   string // empty if there is none
	code  port.Code
	isCgo bool
}

var (
	noPOSIX = route{code: port.Codef("%s.NoPOSIX{}", externalPackage)}
	noSysV  = route{code: port.Codef("%s.NoSysV{}", externalPackage)}
)

// word returns the route's part of a file's name.
func (r route) word() string {
	if r.isCgo {
		return "cgo"
	}
	return cmp.Or(strings.TrimSuffix(r.via, "-direct"), "none")
}

// routes returns a build's routes. System V goes through cgo only if the port's back end does.
func (l Layout) routes(b planned) (posix, sysv route) {
	p, libc, direct := b.Port, port.Backend{Kind: port.SysV, Via: port.Libc}, port.Backend{Kind: port.SysV, Via: "syscall"}
	needsCgo := p.NeedsCgo(libc)
	isImported := p.Has(libc) && !needsCgo
	posix, sysv = noPOSIX, noSysV
	switch wantsLibc := l.settings.Interop() == config.InteropLibc; {
	case p.OS == "windows":
		posix = route{via: "kernel32", code: port.Codef("%s.Route{}", port.Template("external/extwin32"))}
	case isImported, wantsLibc && b.cgoOn:
		named, unnamed := p.Calls(port.Backend{Kind: port.Named, Via: port.Libc}), p.Calls(port.Backend{Kind: port.Unnamed, Via: port.Libc})
		posix = route{port.Libc, port.Codef("%s.Route{Named: %s, Unnamed: %s}", port.Template("external/extposix"), named, unnamed), needsCgo}
	case !wantsLibc && p.HasGlibcRoute():
		posix = route{via: viaGlibc, code: port.Codef("%s.Route{}", port.Template("external/glibc"))}
	}
	switch {
	case isImported, b.Backend == libc && b.cgoOn:
		sysv = route{port.Libc, sysvRoute(p, libc), needsCgo}
	case p.Has(direct):
		sysv = route{via: direct.Via, code: sysvRoute(p, direct)}
	}
	return posix, sysv
}

func sysvRoute(p port.Port, b port.Backend) port.Code {
	return port.Codef("%s.Route{Calls: %s}", port.Template("external/extsysv"), p.Calls(b))
}

// Externals describes each kind of External on c's port. It is nil without
// --interop, and for a port that has no back end.
func (l Layout) Externals(c config.Choice) (kinds []ExternalKind) {
	if l.settings.Interop() == "" || c.Backend.Kind == port.None {
		return nil
	}
	for _, kind := range []string{port.Unnamed, port.Named, port.SysV} {
		k := ExternalKind{Kind: kind, Via: l.externalVia(c, kind, true)}
		k.Cgo = k.Via != l.externalVia(c, kind, false)
		// With no route now, the verdict that counts is that of the route which --interop=libc gives.
		b := port.Backend{Kind: kind, Via: cmp.Or(k.Via, port.Libc)}
		switch objection := c.Objection(b); {
		case objection != "":
			k = ExternalKind{Kind: kind, Why: "it " + objection, refused: true}
		case k.Via == "" && c.Port.Has(b):
			k.Why, k.needsLibc = "it needs --interop=libc, and cgo", true
		case k.Via == "":
			k.Why = "the port has no route to it"
		}
		kinds = append(kinds, k)
	}
	return kinds
}

// externalVia returns the route to a kind in one build, or "" if there is none.
func (l Layout) externalVia(c config.Choice, kind string, cgo bool) string {
	b := planned{c, cgo}
	if c.Cgo && !cgo && l.settings.Sets() {
		return "" // The build gets the fallback.
	}
	switch posix, sysv := l.routes(b); {
	case kind == port.SysV:
		return sysv.via
	case kind == port.Unnamed && c.Port.OS == "windows":
		return ""
	default:
		return posix.via
	}
}

var externalNouns = map[string]string{port.Unnamed: "an unnamed semaphore", port.Named: "a named semaphore", port.SysV: "a System V semaphore"}

// wayOut names the kinds that a port does have.
func wayOut(kinds []ExternalKind) string {
	var others []string
	for _, k := range kinds {
		switch {
		case k.needsLibc:
			others = append(others, externalNouns[k.Kind]+" (with --interop=libc and cgo)")
		case k.Cgo:
			others = append(others, externalNouns[k.Kind]+" (with cgo)")
		case k.Why == "":
			others = append(others, externalNouns[k.Kind])
		}
	}
	if len(others) == 0 {
		return "no other kind of External works here either"
	}
	return "use " + strings.Join(others, " or ")
}

const refusalsStart = `// externalRefusals is the part of the defaults table that is about Externals.
func externalRefusals() []externalRefusal {
return []externalRefusal{
`

// goRefusals prints the table of refused kinds, with one entry for all ports that share a reason.
func (l Layout) goRefusals() source.Part {
	type refusal struct{ kind, why string }
	var refusals []refusal
	targets := map[refusal][]string{}
	for _, c := range l.choices {
		kinds := l.Externals(c)
		for _, k := range kinds {
			if !k.refused {
				continue
			}
			r := refusal{k.Kind, fmt.Sprintf("%s cannot be used here, as %s; %s", externalNouns[k.Kind], k.Why, wayOut(kinds))}
			if targets[r] == nil {
				refusals = append(refusals, r)
			}
			targets[r] = append(targets[r], c.Port.String())
		}
	}
	b := []byte(refusalsStart)
	for _, r := range refusals {
		b = fmt.Appendf(b, "{\nkind: %q,\ntargets: %q,\nwhy: %q,\n},\n", r.kind, strings.Join(targets[r], " "), r.why)
	}
	return source.Part{Declarations: string(b) + "}\n}\n"}
}
