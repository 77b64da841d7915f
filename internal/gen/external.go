package gen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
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

// externalRoutes lists the template that gives each route. The first that a build has counts.
var externalRoutes = []struct{ kind, template, via string }{
	{port.Unnamed, "external_glibc.go", viaGlibc},
	{port.Unnamed, "external_libc.go", port.Libc},
	{port.Named, "external_glibc.go", viaGlibc},
	{port.Named, "external_libc.go", port.Libc},
	{port.Named, "external_windows.go", "kernel32"},
	{port.SysV, "sysv_dynamic.go", port.Libc},
	{port.SysV, "sysv_cgo.go", port.Libc},
	{port.SysV, "external_sysv.go", "syscall"},
}

// Externals describes each kind of External on c's port. It is nil without
// --interop, and for a port that has no back end.
func (l Layout) Externals(c config.Choice) (kinds []ExternalKind) {
	if l.interop == "" || c.Backend.Kind == port.None {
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
	tags := l.tags(c, cgo)
	for _, route := range externalRoutes {
		isBuilt := func(o output) bool { return o.template.Name == route.template && o.template.Matches(c.Port, tags...) }
		if route.kind == kind && slices.ContainsFunc(l.outputs, isBuilt) {
			return route.via
		}
	}
	return ""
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

// goRefusals prints the table of refused kinds, with one entry for all ports that share a reason.
func (l Layout) goRefusals() string {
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
	b := []byte("[]externalRefusal{\n")
	for _, r := range refusals {
		b = fmt.Appendf(b, "{\nkind: %q,\ntargets: %q,\nwhy: %q,\n},\n", r.kind, strings.Join(targets[r], " "), r.why)
	}
	return string(b) + "}"
}
