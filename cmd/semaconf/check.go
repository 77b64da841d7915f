package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/internal/typecheck"
)

func checkCommand(a *app) *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check [./...]",
		Short: "Show that the output is up to date, and type-checks",
		Long: `Check compares the output with what generate would write, proves that each port
selects the planned files, and type-checks the package for this machine. It
type-checks other ports if the package has code of yours, if your settings add
them, or if --target names them. A folder for C is only compared.

It uses the flags that semaconf.lock records, and fails if the go:generate line
has others. It writes nothing. With ./... it checks every generated package in
and below this folder.`,
		Example: `  semaconf check ./...
  semaconf check --out internal/sema
  semaconf check --strict --target linux`,
		RunE: func(cmd *cobra.Command, patterns []string) error {
			if len(patterns) == 0 {
				return a.check(cmd.Context(), o)
			} else if cmd.Flags().Changed("out") {
				return errors.New("check takes either --out or folders, not both")
			}
			return a.checkAll(cmd.Context(), patterns, o)
		},
	}
	cmd.Flags().StringArrayVar(&o.Targets, "target", nil, config.TargetHelp+" (default: what was generated)")
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "also fail if a target's evidence is assumed or outdated")
	cmd.Flags().BoolVar(&o.Diff, "diff", false, "print the whole diff of stale output")
	return a.withOut(cmd, always)
}

// checkOptions are the flags of "check".
type checkOptions struct {
	Targets      []string
	Strict, Diff bool
}

// checkAll checks each package that the patterns name. Trouble with any of them
// outranks an answer of no.
func (a *app) checkAll(ctx context.Context, patterns []string, o checkOptions) error {
	var dirs, failed []string
	for _, pattern := range patterns {
		root, below := strings.CutSuffix(pattern, "...")
		if !below {
			dirs = append(dirs, folder.Resolve(root))
			continue
		}
		found := folder.Packages(folder.Resolve(root))
		if a.notePassedOver(folder.Resolve(root), found); len(found) == 0 {
			return kit.No("nothing has been generated in %s; to start, run: %s init", pattern, program())
		}
		dirs = append(dirs, found...)
	}
	fail := kit.No
	for _, a.dir = range dirs {
		a.Printf("# %s\n", text.Line(a.dir))
		a.warnOfMisnamed()
		if err := a.check(ctx, o); ctx.Err() != nil {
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

// notePassedOver names the generated folders below root that a search for them did not find.
func (a *app) notePassedOver(root string, found []string) {
	for _, dir := range folder.PassedOver(root, found) {
		a.Notef("passing over %s, which is in a module that no go.work here lists, or in a folder that ./... leaves out; to check it, run: %s check %s", dir, program(), text.Shell(dir))
	}
}

// checkDirective fails if go generate would use other flags than semaconf.lock records.
func (a *app) checkDirective(s *config.Settings) error {
	d, found := folder.FindDirective(a.dir)
	if !found {
		return nil
	}
	flags, err := lineFlags(d, s, config.Typed{})
	if err != nil {
		return kit.No("%v", err)
	}
	if line, used := flags.Args(), s.Flags.Args(); !slices.Equal(line, used) {
		return kit.No("the go:generate line at %s has the flags %q, but the output was generated with %q; change the line, or run: %s",
			d, strings.Join(line, " "), strings.Join(used, " "), a.command("generate"))
	}
	return nil
}

// check shows that the output is fresh, that each port selects the planned
// files, and that the package type-checks for the targets. It writes nothing.
func (a *app) check(ctx context.Context, o checkOptions) error {
	generated, lock := folder.Generated(a.dir), filepath.Join(a.dir, config.LockName)
	if _, err := os.Stat(lock); errors.Is(err, fs.ErrNotExist) && (len(generated) > 0 || folder.IsForC(a.dir)) {
		return kit.No("%s is missing. If it was never committed, a rule such as *.lock in .gitignore may hide it: where it was generated, "+
			"run `git add --force %s`. If it is lost, run: %s", lock, text.Shell(lock), a.command("generate"))
	}
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return err
	}
	if err := l.CheckRevision(a.dir); err != nil {
		return err
	}
	if l.Flags.Lang == config.LangC {
		return a.checkForC(o, s, l)
	}
	targets, err := targetsOr(s.Targets(), s, o.Targets)
	if err != nil {
		return err
	}
	if l.Package == "" && len(generated) == 0 {
		return kit.No("nothing has been generated in %s; run: %s", a.dir, a.regenerate(l))
	}
	if err := a.checkDirective(s); err != nil {
		return err
	}
	l.Revision = config.Revision
	if l.Package, err = folder.PackageName(a.dir, "", l.Package); err != nil {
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
	explain := func() { a.printSwitches(folder.Written(a.dir), choices, s) }
	if err := a.checkFresh(folder.Needed(changes, layout.Retired(l.Package)), o, l, explain); err != nil {
		return err
	}

	// A port that no table lists must get the fallback.
	if err := a.checkSelection(layout, generated, append(slices.Clone(s.Ports), port.Port{OS: "otheros", Arch: "otherarch"})); err != nil {
		return err
	}
	a.Printf("checking that each port selects the planned files, with cgo on and off... yes\n")
	if others := slices.DeleteFunc(slices.Clone(targets), func(p port.Port) bool { return slices.Contains(s.Targets(), p) }); len(others) > 0 {
		a.Printf("%s", text.Wrap("", "not among the package's targets, so given the fallback, which cannot open "+aThing(s)+": "+port.List(others, s.Ports)))
	}
	typed := targets
	if len(o.Targets) == 0 && !typecheck.HasOwnCode(a.dir, l.Package, generated) {
		typed = worthTypeChecking(targets, s)
	}
	if err := a.checkTypes(ctx, generated, typed, s.Ports); err != nil {
		return err
	}
	if len(typed) < len(targets) {
		a.Printf("%s", text.Wrap("    ", "Left out: "+text.Count(len(targets)-len(typed), "port")+" where all the code is semaconf's. Name any with --target."))
	}
	if !o.Strict {
		return nil
	}
	return a.checkEvidence(targets, s, l)
}

// checkFresh fails if there are changes to make. It calls explain before it prints them.
func (a *app) checkFresh(changes []folder.Change, o checkOptions, l *config.Lock, explain func()) error {
	if len(changes) == 0 {
		a.Printf("checking that the output is up to date... yes\n")
		return nil
	}
	a.Printf("checking that the output is up to date... no\n")
	explain()
	a.printDiff(changes, o.Diff)
	return kit.No("the output is stale in %s; to mend it, run: %s", text.Count(len(changes), "file"), a.regenerate(l))
}

// printDiff names the stale files, and gives a screenful of their diff or the whole.
func (a *app) printDiff(changes []folder.Change, whole bool) {
	const screenful = 24
	var names []string
	var diff strings.Builder
	for _, c := range changes {
		names = append(names, c.Name)
		diff.WriteString(c.Diff())
	}
	if whole {
		a.Printf("%s", &diff)
		return
	}
	a.Printf("%s\n", text.Wrap("", "stale: "+strings.Join(names, ", ")))
	lines := slices.Collect(strings.Lines(strings.ReplaceAll(diff.String(), "\t", "    ")))
	for _, line := range lines[:min(len(lines), screenful)] {
		a.Printf("%.*s\n", text.Screen, strings.TrimSuffix(line, "\n"))
	}
	if len(lines) > screenful {
		a.Printf("... and %s more; --diff prints them all\n", text.Count(len(lines)-screenful, "line"))
	}
}

func (a *app) checkSelection(layout gen.Layout, generated []string, all []port.Port) error {
	for _, p := range all {
		for _, cgo := range []bool{false, true} {
			if selected, planned := typecheck.Selected(a.dir, generated, p, cgo), layout.Planned(p, cgo); !slices.Equal(selected, planned) {
				return kit.No("%s with cgo=%t selects\n    %s\nbut the plan is\n    %s", p, cgo, strings.Join(selected, " "), strings.Join(planned, " "))
			}
		}
	}
	return nil
}
