package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

func checkCommand(a *app) *cobra.Command {
	var targets []string
	cmd := &cobra.Command{
		Use:   "check [./...]",
		Short: "Show that the output is up to date and type-checks on every target",
		Long: `Check compares the output with what generate would write, proves that each port
selects the planned files, and type-checks them with your own files for each
target. It takes generate's flags from the lock, and fails if the go:generate line
has others. It writes nothing. With ./... it checks every generated package.`,
		Example: `  semaconf check ./...
  semaconf check --out internal/sema
  semaconf check --target host`,
		RunE: func(cmd *cobra.Command, patterns []string) error {
			if len(patterns) == 0 {
				return a.check(cmd.Context(), targets)
			} else if cmd.Flags().Changed("out") {
				return errors.New("check takes either --out or folders, not both")
			}
			return a.checkAll(cmd.Context(), patterns, targets)
		},
	}
	cmd.Flags().StringArrayVar(&targets, "target", nil, config.TargetHelp+" (default: what was generated)")
	return a.withOut(cmd, always)
}

// checkAll checks each package that the patterns name. Trouble with any of them
// outranks an answer of no.
func (a *app) checkAll(ctx context.Context, patterns, targetLists []string) error {
	var dirs, failed []string
	for _, pattern := range patterns {
		root, below := strings.CutSuffix(pattern, "...")
		if !below {
			dirs = append(dirs, gen.Resolve(root))
		} else if found := gen.Packages(gen.Resolve(root)); len(found) > 0 {
			dirs = append(dirs, found...)
		} else {
			return kit.No("nothing has been generated in %s; to start, run: semaconf init", pattern)
		}
	}
	fail := kit.No
	for _, a.dir = range dirs {
		a.Printf("# %s\n", text.Line(a.dir))
		if err := a.check(ctx, targetLists); ctx.Err() != nil {
			return err
		} else if err != nil {
			a.Notef("semaconf: %v", err)
			if failed = append(failed, a.dir); !kit.IsNo(err) {
				fail = fmt.Errorf
			}
		}
	}
	if len(failed) > 0 {
		return fail("check failed in %s", strings.Join(failed, ", "))
	}
	return nil
}

// checkDirective fails if go generate would use other flags than the lock records.
func (a *app) checkDirective(s *config.Settings, l *config.Lock) error {
	d, found := gen.FindDirective(a.dir)
	if !found {
		return nil
	}
	o, err := parseDirective(d, s)
	if err != nil {
		return kit.No("%v", err)
	}
	want := generateOptions{Flags: s.Flags}
	if o.NoProbe = false; o.Package != "" {
		want.Package = l.Package
	}
	if !slices.Equal(o.args(), want.args()) {
		return kit.No("the go:generate line at %s has the flags %q, but the output was generated with %q; run go generate, or change the line",
			d, strings.Join(o.args(), " "), strings.Join(want.args(), " "))
	}
	return nil
}

// check shows that the output is fresh, that each port selects the planned
// files, and that the package type-checks for the targets. It writes nothing.
func (a *app) check(ctx context.Context, targetLists []string) error {
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return err
	}
	if err := l.CheckRevision(a.dir); err != nil {
		return err
	}
	targets, err := targetsOr(s.Targets(), s, targetLists)
	if err != nil {
		return err
	}
	mend := a.command("generate", l.Flags.Args()...)
	generated := gen.Generated(a.dir)
	if l.Package == "" && len(generated) == 0 {
		return kit.No("nothing has been generated in %s; run: %s", a.dir, mend)
	}
	if err := a.checkDirective(s, l); err != nil {
		return err
	}
	l.Revision = config.Revision
	if l.Package, err = gen.PackageName(a.dir, "", l.Package); err != nil {
		return err
	}
	choices, err := config.Plan(s, l)
	if err != nil {
		return kit.No("the settings cannot be met:\n%v", err)
	}
	layout, changes, err := a.changes(choices, s, l)
	if err != nil {
		return kit.No("%v", err)
	}
	for _, c := range changes {
		a.Printf("%s", c.Diff())
	}
	if len(changes) > 0 {
		return kit.No("the output is stale in %s; to mend it, run: %s", text.Count(len(changes), "file"), mend)
	}
	a.Printf("checking that the output is up to date... yes\n")

	// A port that no table lists must get the fallback.
	if err := a.checkSelection(layout, generated, append(slices.Clone(s.Ports), port.Port{OS: "otheros", Arch: "otherarch"})); err != nil {
		return err
	}
	a.Printf("checking that each port selects the planned files, with cgo on and off... yes\n")
	return a.checkTypes(ctx, generated, targets)
}

func (a *app) checkSelection(layout gen.Layout, generated []string, all []port.Port) error {
	for _, p := range all {
		for _, cgo := range []bool{false, true} {
			if selected, planned := gen.Selected(a.dir, generated, p, cgo), layout.Planned(p, cgo); !slices.Equal(selected, planned) {
				return kit.No("%s with cgo=%t selects\n    %s\nbut the plan is\n    %s", p, cgo, strings.Join(selected, " "), strings.Join(planned, " "))
			}
		}
	}
	return nil
}

func (a *app) checkTypes(ctx context.Context, generated []string, targets []port.Port) error {
	checker := gen.NewChecker(a.dir, generated)
	findings := make([]gen.Finding, len(targets))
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

	var problems, unchecked, conflicts port.Groups
	for i, f := range findings {
		for _, problem := range f.Problems {
			problems.Add(problem, targets[i])
		}
		if len(f.Unchecked) > 0 {
			unchecked.Add(strings.Join(f.Unchecked, ", "), targets[i])
		}
		if f.CgoWithGoAsm {
			conflicts.Add("Go refuses cgo and Go assembly in one package, so move your cgo files to another", targets[i])
		}
	}
	for _, files := range unchecked.Messages {
		a.Warnf("could not check with cgo on %s (name a C compiler in CC_FOR_$GOOS_$GOARCH): %s", unchecked.Ports(files), files)
	}
	for _, message := range conflicts.Messages {
		a.Warnf("with cgo, the package will not build on %s: %s", conflicts.Ports(message), message)
	}
	answer := "yes"
	if len(problems.Messages) > 0 {
		answer = "no"
	}
	a.Printf("checking that the package type-checks on %s... %s\n", text.Count(len(targets), "port"), answer)
	for _, problem := range problems.Messages {
		a.Printf("%s\n    on %s\n", text.Lines(problem), problems.Ports(problem))
	}
	if len(problems.Messages) > 0 {
		return kit.No("the package in %s does not type-check; mend it, or generate for fewer targets", filepath.Clean(a.dir))
	}
	return nil
}
