package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/semaconf/semaconf/internal/cbuild"
	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/text"
)

// probeForC prints the choice for a C program that is built with the caller's compiler and flags.
func (a *app) probeForC(ctx context.Context, o probeOptions, format string, opts scratch.ProbeOptions) error {
	s, l, err := a.loadWithKinds(o.Flags)
	if err != nil {
		return err
	}
	targets, err := cTargetsOr([]port.Port{{}}, s, o.Targets)
	switch {
	case err != nil:
		return err
	case len(targets) != 1:
		return fmt.Errorf("--format %s is for one port, but --target matches %d; `semaconf table --format header` takes several", format, len(targets))
	case opts.Timeout < 0:
		return fmt.Errorf("timeout %v is negative", opts.Timeout)
	}
	build, p, err := cbuild.Find(ctx, targets[0])
	if err == nil && o.Write && !slices.Contains(s.Ports, p) {
		err = fmt.Errorf("--write: semaconf.lock has results only for the settings' ports, and %s is not one", p)
	}
	if errors.Is(err, cbuild.ErrUnknownTarget) {
		return kit.No("%v\nFor a header that serves any compiler, run: %s", err, a.tableFor(o, "header", "all"))
	} else if err != nil {
		return err
	}
	direct, err := a.interopPorts(o, s, []port.Port{p})
	if err != nil {
		return err
	}
	a.Status("probing %s", p)
	if o.Write { // The Go package's plan must not depend on one C build's flags.
		plain, err := scratch.Probe(ctx, p, opts)
		if err != nil {
			return err
		}
		if err := a.record(ctx, plain); err != nil {
			return err
		}
	}
	results, err := build.Probe(ctx, p, opts.Run)
	if err != nil {
		return err
	}
	choice := config.ChooseForC(p, s, l)
	order, err := orderForC(choice, build.Asked(), results)
	if err != nil {
		return err
	}
	if err = kit.PrintForC(a.Console, format, results, kit.Plan{Order: order, Link: choice.Policy.Link}); errors.Is(err, kit.ErrCannotTell) {
		err = kit.No("%v\nFor the answer that is known or expected there, run: %s", err, a.tableFor(o, format, p.String()))
	}
	return errors.Join(err, a.checkInterop(ctx, direct, opts, format))
}

// orderForC returns the kinds that may win, by the rule that the folder's glue follows.
func orderForC(c config.Choice, asked []string, results []probe.Result) ([]string, error) {
	order := c.Policy.Allowed()
	switch {
	case len(asked) > 1:
		return nil, kit.No("both %s and %s semaphores are asked for", text.Line(asked[0]), text.Line(asked[1]))
	case len(asked) == 0:
	case !slices.Contains(port.Kinds, asked[0]):
		return nil, kit.No("unknown kind of semaphore %q; the kinds are unnamed, sysv, named and win32", asked[0])
	case slices.Contains(c.Policy.RuledOut(), asked[0]):
		return nil, kit.No("the project's settings rule out %s semaphores", asked[0])
	default:
		order = asked
	}
	// An emulator cannot overrule what is known or expected of the real system.
	_, failing := c.KindsForC()
	return slices.DeleteFunc(order, func(kind string) bool {
		return slices.Contains(failing, kind) && slices.ContainsFunc(results, func(r probe.Result) bool { return r.Kind == kind && r.Emulated })
	}), nil
}

// tableFor spells out the command that answers as the probe would have, without running anything.
func (a *app) tableFor(o probeOptions, format, target string) string {
	flags := config.Flags{Targets: []string{target}, Prefer: o.Prefer, Require: o.Require}
	return a.command("table", append([]string{"--format=" + format}, flags.Args()...)...)
}
