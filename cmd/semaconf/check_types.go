package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/internal/typecheck"
)

// worthTypeChecking returns the targets that can tell something new of a package with no code of its own. Semaconf's
// tests cover the built-in ports. So one of them, the host if it can be, is enough to try the user's module and Go.
func worthTypeChecking(targets []port.Port, s *config.Settings) []port.Port {
	one := max(slices.Index(targets, port.Host()), 0)
	return slices.DeleteFunc(slices.Clone(targets), func(p port.Port) bool { return p != targets[one] && !s.IsAdded(p) })
}

// checkTypes type-checks the package for each of the targets, which are among all.
func (a *app) checkTypes(ctx context.Context, generated []string, targets, all []port.Port) error {
	checker := typecheck.NewChecker(a.dir, generated)
	findings := make([]typecheck.Finding, len(targets))
	began := time.Now()
	var done atomic.Int32
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i, p := range targets {
		group.Go(func() (err error) {
			if findings[i], err = checker.Check(ctx, p); err != nil {
				return fmt.Errorf("cannot type-check for %s: %w", p, err)
			}
			if n := done.Add(1); a.Live || n%10 == 0 && time.Since(began) > 2*time.Second {
				a.Progress("type-checked %d of %d ports", n, len(targets))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	problems, unchecked := port.Groups{All: all}, port.Groups{All: all}
	for i, f := range findings {
		for _, problem := range f.Problems {
			problems.Add(problem, targets[i])
		}
		if len(f.Unchecked) > 0 {
			unchecked.Add(strings.Join(f.Unchecked, ", "), targets[i])
		}
	}
	for _, files := range unchecked.Messages {
		a.Warnf("could not check with cgo on %s (name a C compiler in CC_FOR_$GOOS_$GOARCH): %s", unchecked.Ports(files), files)
	}
	answer, err := "yes", error(nil)
	switch dir := filepath.Clean(a.dir); {
	case len(problems.Messages) > 0 && checker.Outgrown():
		answer, err = "cannot tell", fmt.Errorf("the package in %s is for a later Go than this semaconf was built with (%s), so it may only be using new features; "+
			"rebuild semaconf with that Go, by `go install` or as a `go tool` of the module, and check again", dir, runtime.Version())
	case len(problems.Messages) > 0:
		answer, err = "no", kit.No("the package in %s does not type-check; mend it, or generate for fewer targets", dir)
	case len(unchecked.Messages) > 0:
		answer = "yes, but only with cgo off"
	}
	which := port.List(targets, all)
	if len(targets) == len(all) {
		which = "all " + text.Count(len(all), "port")
	}
	a.Printf("%s %s\n", text.Fit(text.Screen-1-len(answer), "checking that the package type-checks on "+which+"..."), answer)
	for _, problem := range problems.Messages {
		a.Printf("%s\n%s", text.Lines(problem), text.Wrap("    ", "on "+problems.Ports(problem)))
	}
	return err
}
