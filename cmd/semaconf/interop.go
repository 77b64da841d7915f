package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/scratch"
)

// directPorts returns those of the targets that take the direct route to
// glibc's semaphores in the given mode of --interop.
func directPorts(mode string, targets []port.Port) []port.Port {
	return slices.DeleteFunc(slices.Clone(targets), func(p port.Port) bool {
		return mode != config.InteropDefault || !p.HasGlibcRoute()
	})
}

// interopPorts returns the targets that "probe" is to check. Its own flag comes
// before what the package was generated with.
func (a *app) interopPorts(o probeOptions, s *config.Settings, targets []port.Port) ([]port.Port, error) {
	if o.Interop == "" {
		return directPorts(s.Interop(), targets), nil
	}
	flags, err := s.CheckFlags(config.Flags{Interop: o.Interop})
	direct := directPorts(flags.Interop, targets)
	if flags.Interop != "" && flags.Interop != string(config.Off) && len(direct) == 0 {
		a.Notef("--interop has nothing to check: only 64-bit Linux, without --interop=libc, relies on glibc's layout")
	}
	return direct, err
}

// checkInteropFirst is the check that "init" makes on this machine, before it writes anything.
func (a *app) checkInteropFirst(ctx context.Context, o generateOptions) error {
	s, _, err := a.loadWith(o)
	if err != nil || o.NoProbe || !slices.Contains(s.Targets(), port.Host()) {
		return err
	}
	return a.checkInterop(ctx, directPorts(s.Interop(), []port.Port{port.Host()}), scratch.ProbeOptions{}, "text")
}

// checkInterop tries the direct route against each target's C library, and fails if a glibc disagrees.
// In any format but text, standard output is for a program to read, so the lines go to standard error.
func (a *app) checkInterop(ctx context.Context, targets []port.Port, opts scratch.ProbeOptions, format string) error {
	var failures []error
	for _, p := range targets {
		a.Status("checking interop on %s", p)
		r, err := scratch.CheckInterop(ctx, p, opts)
		if err != nil {
			return err
		}
		if format == "text" {
			a.Printf("%s", r.Describe(a.Paint))
		} else {
			a.Notef("%s", strings.TrimSuffix(r.Describe(func(word string) string { return word }), "\n"))
		}
		switch {
		case r.Verdict == probe.Works, r.Verdict == probe.Skipped:
		case r.Verdict == probe.Blocked:
			a.Warnf("could not check that an External agrees with the C library on %s", p)
		case r.Glibc == "":
			a.Warnf("the C library for %s is not glibc; to share POSIX semaphores with programs that use it, generate with --interop=libc", p)
		default:
			failures = append(failures, kit.No("an External cannot share POSIX semaphores directly with glibc %s on %s; use --interop=libc", r.Glibc, p))
		}
	}
	return errors.Join(failures...)
}
