package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/templates"
)

// probeForGenerate probes this machine if it is a target, and fails if that contradicts the plan.
func (a *app) probeForGenerate(ctx context.Context, o generateOptions, s *config.Settings, l *config.Lock) ([]probe.Result, error) {
	if o.NoProbe || !slices.Contains(s.Targets(), port.Host()) {
		return nil, nil
	}
	opts := scratch.ProbeOptions{Permits: s.Permits()}
	if len(l.Results) > 0 && !o.forInit { // semaconf.lock decides, so only what it has decided needs verifying.
		planned := config.Choose(port.Host(), s, l).Backend
		if planned.Kind == port.None {
			return nil, nil
		}
		opts.Only = []port.Backend{planned}
	}
	if !o.forInit { // Init compiles them all, since the user's toolchain is part of what it tests.
		opts.Linked, _ = templates.Linked(opts.Permits).Probes() // If semaconf cannot start itself again, they are built.
	}
	a.Status("probing %s", port.Host())
	probed, err := scratch.Probe(ctx, port.Host(), opts)
	if err != nil && !errors.Is(err, scratch.ErrNoGo) { // The package can be written without Go.
		return nil, err
	}
	return probed, a.verifyHost(probed, o, s, l)
}

// recordProbed records the host's results only if semaconf.lock has none yet. Later
// runs just verify them, so the output does not depend on whose machine ran generate.
// A result for a back end that must prove itself is recorded only for a new
// package, since it could change the back end of an existing one.
// Init also renews an outdated result, if today's would lead to the same plan.
func (a *app) recordProbed(probed []probe.Result, o generateOptions, l *config.Lock) {
	first := len(l.Results) == 0
	isNew := first && len(folder.Written(a.dir)) == 0
	for _, r := range probed {
		old, recorded := l.Find(port.Host(), r.Backend())
		testedPools := !source.Outdated(r, true)
		renews := o.forInit && recorded && config.Agree(old, r) && old.Emulated == r.Emulated && source.Outdated(old, testedPools)
		if isNew || renews || first && !port.Host().MustProve(r.Backend()) {
			l.Record(r)
		}
	}
}

// warnIfContradicts warns if a real machine's verdict is not the one that the settings expect.
func (a *app) warnIfContradicts(r probe.Result, s *config.Settings) {
	p, _ := port.Parse(r.Target)
	if expected := s.Policy(p).Expect[r.Backend()]; r.Verdict.Conclusive() && !r.Emulated && expected.Value != "" && expected.Value != string(r.Verdict) {
		a.Warnf("%s: the verdict on %s is %q, which contradicts %s (%q); going by the probe", p, r.Backend(), r.Verdict, expected.Origin, expected.Value)
	}
}

// verifyHost prints the host's results, and fails if they contradict the plan.
func (a *app) verifyHost(probed []probe.Result, o generateOptions, s *config.Settings, l *config.Lock) error {
	host, first := port.Host(), len(l.Results) == 0
	a.recordProbed(probed, o, l)
	c := config.Choose(host, s, l)
	i := slices.IndexFunc(probed, func(r probe.Result) bool { return r.Backend() == c.Backend })
	if s.PoolsAlone() && i >= 0 && probed[i].Verdict == probe.Works { // The other results say nothing of pools.
		a.Printf("checking pools on %s... %s\n", host, a.Paint(string(probe.Works)))
		return nil
	}
	for _, r := range probed {
		a.Printf("%s", r.Describe(a.Paint))
		if first {
			a.warnIfContradicts(r, s)
		}
	}
	if i < 0 || c.Backend.Kind == port.None {
		return nil
	}
	record := a.command("probe", "--write")
	switch r := probed[i]; {
	case r.Verdict == probe.Works:
		if slices.ContainsFunc(r.Link, func(flag string) bool { return !slices.Contains(c.Link, flag) }) {
			a.Warnf("%s needs %s to link here, which semaconf.lock does not record; to record it, run: %s", c.Backend, strings.Join(r.Link, " "), record)
		}
	case r.Verdict.Conclusive() && !r.Emulated:
		return kit.No("%s is planned for %s, but is %s here (%s), so nothing was changed.\nIf this machine is typical of %[2]s, run `%[5]s` and generate again.",
			c.Backend, host, r.Verdict, r.Cause(), record)
	default:
		a.Warnf("could not confirm %s on this machine (%s); keeping it, as that says nothing of %s itself. To use it here, see the remedy above", c.Backend, r.Verdict, host)
	}
	return nil
}
