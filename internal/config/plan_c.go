package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
)

// LangC is the value of --lang for a folder that a C project commits.
const LangC = "c"

// These are the values of --build.
const (
	Autoconf = "autoconf"
	CMake    = "cmake"
	Make     = "make"
	Meson    = "meson"
)

var builds = []string{Autoconf, CMake, Make, Meson}

// cOrders has the built-in order for the systems that C programs have and Go does not. Cygwin's
// System V needs a server to be running (winsup/cygwin/sem.cc), and PostgreSQL takes unnamed
// semaphores there (its meson.build). The Hurd has only glibc's stubs for System V (sysvipc/semget.c).
var cOrders = map[string][]string{
	"cygwin":   {port.Unnamed, port.Named, port.SysV},
	"hurd":     {port.Unnamed, port.Named},
	port.Other: {port.SysV, port.Unnamed, port.Named},
}

// PolicyForC is Policy, for a port that need not be one of Go's.
func (s *Settings) PolicyForC(p port.Port) Policy {
	if slices.ContainsFunc(s.Ports, func(known port.Port) bool { return known.OS == p.OS }) {
		return s.Policy(p)
	}
	var base entry
	order, isKnown := cOrders[p.OS]
	if !isKnown {
		order = cOrders[port.Other]
	}
	for _, kind := range order {
		base.prefer = append(base.prefer, Setting{kind, Origin{Layer: BuiltIn}})
	}
	if p.OS == "hurd" {
		base.link = []Setting{{Value: "-pthread"}}
		base.expect = map[port.Backend]Setting{{Kind: port.SysV, Via: port.Libc}: {string(probe.Unsupported), Origin{Layer: BuiltIn}}}
	}
	return s.policy(p, base)
}

// ChooseForC decides for a C program on one port, which need not be a target.
// The winner is the last of the Candidates, unless Err is set.
func ChooseForC(p port.Port, s *Settings, l *Lock) Choice {
	c := Choice{Port: p, Policy: s.PolicyForC(p), Candidate: noBackend}
	for _, kind := range c.Policy.kinds() {
		candidate := judgeForC(p, kind, c.Policy, l)
		if c.Candidates = append(c.Candidates, candidate); candidate.Usable {
			c.Candidate, c.Link = candidate, port.LinkFlagsFor(kind.Value, candidate.Result.Link, c.Policy.Link)
			break
		}
	}
	for _, kind := range port.Kinds {
		if !slices.ContainsFunc(c.Candidates, func(listed Candidate) bool { return listed.Backend.Kind == kind }) {
			c.Unlisted = append(c.Unlisted, judgeForC(p, Setting{Value: kind}, c.Policy, l))
		}
	}
	if !c.Usable {
		c.Err = c.noWinner()
	}
	return c
}

func judgeForC(p port.Port, kind Setting, policy Policy, l *Lock) Candidate {
	b, routes := port.Backend{Kind: kind.Value}, p.Routes(kind.Value)
	if i := slices.IndexFunc(routes, port.Backend.IsForC); i >= 0 {
		b = routes[i]
	}
	return judge(p, b, kind.Origin, policy, l)
}

// KindsForC returns what a C project's build needs to know to probe for itself: the kinds
// to try, best first, and those that the port has but that must not be assumed to work.
func (c Choice) KindsForC() (order, failing []string) {
	for _, kind := range c.Policy.Allowed() {
		if kind == port.None {
			break
		} else if len(c.Port.Routes(kind)) > 0 {
			order = append(order, kind)
		}
	}
	for _, candidate := range slices.Concat(c.Candidates, c.Unlisted) {
		if !candidate.Usable && candidate.Backend.Via != "" {
			failing = append(failing, candidate.Backend.Kind)
		}
	}
	return order, failing
}

// RuledOut returns the kinds that "never" or "require" forbids, even to a packager who insists.
func (p Policy) RuledOut() []string {
	return slices.DeleteFunc(slices.Clone(port.Kinds), func(kind string) bool {
		isNever := slices.ContainsFunc(p.Never, func(never Setting) bool { return never.Value == kind })
		return !isNever && cmp.Or(p.Require.Value, kind) == kind
	})
}

// Builds returns the build systems that a folder for C has glue for.
func (f Flags) Builds() []string {
	if len(f.Build) == 0 {
		return builds
	}
	return f.Build
}

// ParseCTargets is ParseTargets, but also takes the targets of C compilers that Go has no port for.
func (s *Settings) ParseCTargets(lists ...string) ([]string, error) {
	targets, err := parseEach(lists, func(word string) (string, error) {
		target, err := parseTarget(word, s.Ports)
		if err == nil {
			return target, nil
		}
		goos, goarch := splitTarget(word)
		if p, ok := port.ForC(fold(word), goos, goarch); ok {
			return p.String(), nil
		}
		return "", err
	})
	slices.Sort(targets)
	return targets, err
}

// SelectForC returns the ports that targets from ParseCTargets match, sorted.
func (s *Settings) SelectForC(targets []string) []port.Port {
	ports := s.Select(targets)
	for _, target := range targets {
		if p, ok := port.Parse(target); ok && !slices.Contains(ports, p) {
			ports = append(ports, p)
		}
	}
	slices.SortFunc(ports, port.Compare)
	return ports
}

// checkForC refuses the flags that only a Go package has a use for.
func (f Flags) checkForC() error {
	forGo := Flags{Via: f.Via, Tests: f.Tests, Sets: f.Sets, Permits: f.Permits, Interop: f.Interop}.Args()
	if len(forGo) > 0 {
		return fmt.Errorf("%s: only a Go package has that, and this is --lang c", strings.Join(forGo, " "))
	}
	return nil
}

func parseLang(word string) (string, error) {
	lang, err := OneOf("language", cmp.Or(word, "go"), "go", LangC)
	if lang == "go" {
		return "", nil
	}
	return lang, err
}
