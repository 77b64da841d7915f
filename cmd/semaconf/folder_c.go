package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/text"
)

// This file has init, generate and check for the folder that a C project commits.
// Such a folder has no go:generate line, so semaconf.lock keeps its flags.

// isForC reports whether this run is about such a folder. It fails if the
// folder holds one language's output, and the flags ask for the other's.
func (a *app) isForC(typed config.Typed) (bool, error) {
	s, l, err := a.load(config.LoadMergedLock)
	if err != nil {
		return false, err
	}
	isC := l.Flags.Lang == config.LangC || folder.IsForC(a.dir)
	if !slices.Contains(typed.Names, "--lang") {
		return isC, nil
	}
	flags, err := s.CheckFlags(config.Flags{Lang: typed.Lang})
	wantsC := flags.Lang == config.LangC
	if _, hasLine := folder.FindDirective(a.dir); err == nil && (isC && !wantsC || !isC && wantsC && (l.Package != "" || hasLine && !folder.UnderGoGenerate())) {
		err = fmt.Errorf("%s has the output for another language than %s; give this one a folder of its own", a.dir, cmp.Or(flags.Lang, "go"))
	}
	return wantsC, err
}

// generateForC writes the folder. It probes nothing, as each build does that for itself.
func (a *app) generateForC(ctx context.Context, o generateOptions, typed config.Typed) error {
	if o.Package != "" {
		return errors.New("--package: only a Go package has that, and this is --lang c")
	}
	var warnings []string
	changes, err := folder.Update(ctx, a.dir, func() (changes []folder.Change, err error) {
		s, l, err := a.load(config.LoadMergedLock)
		if err != nil {
			return nil, err
		}
		flags := typed.Over(l.Flags)
		flags.Lang = config.LangC
		if err := cmp.Or(l.CheckRevision(a.dir), s.SetFlags(flags)); err != nil {
			return nil, err
		}
		if o.Strict {
			if err := a.checkEvidence(s.Targets(), s, l); err != nil {
				return nil, err
			}
		}
		changes, warnings, err = a.changesForC(s, l)
		return changes, err
	})
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		a.Warnf("%s", warning)
	}
	if len(changes) == 0 {
		a.Printf("%s is up to date\n", text.Line(a.dir))
	} else {
		a.printChangesForC(changes)
	}
	return nil
}

// printChangesForC names what was removed, since --build replaces the list of glues and does not add to it.
func (a *app) printChangesForC(changes []folder.Change) {
	var removed []string
	for _, c := range changes {
		if c.New == nil {
			removed = append(removed, c.Name)
		}
	}
	a.Printf("wrote %s in %s\n", text.Count(len(changes)-len(removed), "file"), text.Line(a.dir))
	if len(removed) > 0 {
		a.Printf("%s", text.Wrap("", "removed, as no longer needed: "+strings.Join(removed, ", ")))
	}
}

func (a *app) changesForC(s *config.Settings, l *config.Lock) (changes []folder.Change, warnings []string, err error) {
	l.Flags, l.Revision = s.Flags.Plan(), config.Revision
	plan, warnings := portableHeader(gen.PlanHeader, s.Targets(), s, l, "expect a build to fail")
	changes, err = a.output(s.Flags).Changes(append(gen.FilesForC(plan, s, a.isMesonSubproject()), gen.File{Name: config.LockName, Data: l.Encode()}))
	return changes, warnings, err
}

// isMesonSubproject reports whether the folder is where Meson looks for subprojects.
func (a *app) isMesonSubproject() bool {
	dir, err := filepath.Abs(a.dir)
	return err == nil && filepath.Base(filepath.Dir(dir)) == "subprojects"
}

func (a *app) initForC(ctx context.Context, o generateOptions, typed config.Typed) error {
	if err := a.generateForC(ctx, o, typed); err != nil {
		return err
	}
	l, err := config.LoadLock(a.dir)
	if err != nil {
		return err
	}
	dir := text.Line(a.dir)
	meson := "subdir('" + dir + "')"
	if a.isMesonSubproject() {
		meson = "sema_dep = dependency('semaconf-sema', fallback: '" + filepath.Base(dir) + "')"
	}
	steps := map[string][]string{
		config.Autoconf: {"  ", "Autoconf", "m4_include([" + dir + "/semaphores.m4])\nSEMACONF_SEMAPHORES\nand compile " + dir + "/sema_impl.c\nwith Automake, also EXTRA_DIST = " + dir},
		config.CMake:    {"  ", "CMake", "add_subdirectory(" + dir + ")\ntarget_link_libraries(app PRIVATE semaconf::sema)"},
		config.Make:     {"  ", "make", "the rule at the top of " + dir + "/choose.sh"},
		config.Meson:    {"  ", "Meson", meson + "\nexecutable('app', ..., dependencies: sema_dep)"},
	}
	var rows [][]string
	for _, build := range l.Flags.Builds() {
		rows = append(rows, steps[build])
	}
	a.Printf("\nNext, commit %s, #include \"sema.h\", and add to your build:\n\n%s\n%s\n%s", dir, text.Columns(rows),
		text.Wrap("", "That header describes the calls. If you have semaphore code of your own and want only the choice of kind, "+
			"#include \"semaphores.h\" instead; the top of each build file in the folder says what to leave out."),
		text.Wrap("", "After upgrading semaconf, run `"+a.command("generate")+"`. In CI, run `"+program()+" check ./...`."))
	return nil
}

func (a *app) checkForC(o checkOptions, s *config.Settings, l *config.Lock) error {
	targets, err := cTargetsOr(s.Targets(), s, o.Targets)
	if err != nil {
		return err
	}
	changes, _, err := a.changesForC(s, l)
	if err != nil {
		return kit.No("%v", err)
	}
	if err := a.checkFresh(changes, o, l, func() {}); err != nil || !o.Strict {
		return err
	}
	return a.checkEvidence(targets, s, l)
}
