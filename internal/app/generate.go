package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/semaconf/semaconf/detect"
	"github.com/semaconf/semaconf/internal/gopkg"
	"github.com/semaconf/semaconf/internal/lock"
	"github.com/semaconf/semaconf/internal/output"
	"github.com/semaconf/semaconf/internal/plan"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/render"
	"github.com/semaconf/semaconf/internal/results"
	"github.com/semaconf/semaconf/internal/settings"
	"github.com/semaconf/semaconf/internal/text"
)

// GenerateOptions are the flags of "generate", as typed.
type GenerateOptions struct {
	settings.Flags
	Package string
	NoProbe bool
}

// Generate probes the host, plans every target and writes the package.
func (a *App) Generate(ctx context.Context, o GenerateOptions) error {
	return a.withFolder(ctx, func() error {
		s, l, err := a.load()
		if err != nil {
			return err
		}
		if err := s.SetFlags(o.Flags); err != nil {
			return err
		}
		l.Flags = s.Flags

		var probed []detect.Result
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			l.Package, err = a.packageName(groupCtx, o.Package, l)
			return err
		})
		if !o.NoProbe && slices.Contains(s.Targets(), port.Host()) {
			a.Console.Status("probing %s", port.Host())
			group.Go(func() (err error) {
				probed, err = detect.Probe(groupCtx, "host", detect.Options{})
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if err := a.useHostResults(probed, s, l); err != nil {
			return err
		}
		choices, err := plan.Make(s, l)
		if err != nil {
			return no("the settings cannot be met, so nothing was changed:\n%v", err)
		}
		_, changes, err := a.changes(choices, l)
		if err == nil {
			err = output.Apply(a.Dir, changes)
		}
		if err == nil {
			a.summarise(choices, changes, l.Package)
		}
		return err
	})
}

// packageName prefers the user's own files, then the flag, the lock and the folder.
func (a *App) packageName(ctx context.Context, flag string, l *lock.Lock) (string, error) {
	if flag = strings.TrimSpace(flag); flag != "" {
		if err := gopkg.CheckName(flag); err != nil {
			return "", fmt.Errorf("--package: %w", err)
		}
	}
	declared, err := gopkg.Name(ctx, a.Dir, output.Generated(a.Dir))
	switch {
	case err != nil && flag == "":
		return "", err
	case flag != "" && declared != "" && flag != declared:
		return "", fmt.Errorf("--package is %s, but the Go files in %s are package %s", flag, a.Dir, declared)
	}
	return cmp.Or(declared, flag, l.Package, gopkg.NameFromDir(a.Dir)), nil
}

// changes renders the plan and compares it with the folder. It is all that
// "generate" and "check" share after planning.
func (a *App) changes(choices []plan.Choice, l *lock.Lock) (render.Layout, []output.Change, error) {
	layout := render.NewLayout(choices, l.Flags.Tests)
	files, err := layout.Files(l.Package)
	if err != nil {
		return layout, nil, err
	}
	changes, err := output.Changes(a.Dir, append(files, render.File{Name: lock.FileName, Data: l.Encode()}), true)
	return layout, changes, err
}

// useHostResults records the results if the lock has none, and otherwise only
// checks the plan against them. So whose machine runs "generate" does not
// change what is committed.
func (a *App) useHostResults(probed []detect.Result, s *settings.Settings, l *lock.Lock) error {
	host, first := port.Host(), len(l.Results) == 0
	for _, r := range probed {
		a.Console.Printf("%s", results.Describe(r, a.Console.Paint))
		if expected := s.Policy(host).Expect[r.Kind]; first && l.Record(r) && !r.Emulated && expected.Value != "" && expected.Value != string(r.Verdict) {
			a.Console.Warnf("the verdict on %s is %q, which contradicts %s (%q); going by the probe", results.Backend(r), r.Verdict, expected.Origin, expected.Value)
		}
	}
	c := plan.Choose(host, s, l)
	i := slices.IndexFunc(probed, func(r detect.Result) bool { return results.Backend(r) == c.Backend })
	if i < 0 || c.Backend.Kind == port.None {
		return nil
	}
	record := a.command("probe", "--write")
	switch r := probed[i]; {
	case r.Verdict == detect.Works:
		if slices.ContainsFunc(r.Link, func(flag string) bool { return !slices.Contains(c.Link, flag) }) {
			a.Console.Warnf("%s needs %s to link here, which the lock does not record; to record it, run: %s", c.Backend, strings.Join(r.Link, " "), record)
		}
	case r.Verdict.Conclusive() && !r.Emulated:
		return no("%s is planned for %s, but is %s here (%s), so nothing was changed.\nIf this machine is typical of %[2]s, run `%[5]s` and generate again.",
			c.Backend, host, r.Verdict, r.Cause(), record)
	default:
		a.Console.Warnf("could not confirm %s on this machine (%s); keeping it, as that says nothing of %s itself", c.Backend, r.Verdict, host)
	}
	return nil
}

func (a *App) summarise(choices []plan.Choice, changes []output.Change, pkg string) {
	var backends []string
	others := map[string]int{}
	for _, c := range choices {
		if c.Port == port.Host() || len(choices) == 1 {
			cgo := map[bool]string{true: ", needs cgo"}[c.Cgo]
			a.Console.Printf("choosing for %s... %s (%s%s)\n%s", c.Port, c.Backend, a.Console.Paint(c.Evidence), cgo, text.Wrap("    ", c.Reason))
			continue
		}
		if others[c.Backend.Kind]++; others[c.Backend.Kind] == 1 {
			backends = append(backends, c.Backend.Kind)
		}
	}
	if len(backends) > 0 {
		slices.SortStableFunc(backends, func(a, b string) int { return others[b] - others[a] })
		for i, kind := range backends {
			backends[i] = fmt.Sprintf("%s on %d", kind, others[kind])
		}
		which := "the other ports"
		if !slices.ContainsFunc(choices, func(c plan.Choice) bool { return c.Port == port.Host() }) {
			which = text.Count(len(choices), "port")
		}
		a.Console.Printf("choosing for %s... %s (see %s)\n", which, strings.Join(backends, ", "), render.TableName)
	}
	removed := len(slices.DeleteFunc(slices.Clone(changes), func(c output.Change) bool { return c.New != nil }))
	switch written := text.Count(len(changes)-removed, "file"); {
	case len(changes) == 0:
		a.Console.Printf("package %s is up to date\n", pkg)
	case removed > 0:
		a.Console.Printf("wrote %s of package %s, and removed %d\n", written, pkg, removed)
	default:
		a.Console.Printf("wrote %s of package %s\n", written, pkg)
	}
}
