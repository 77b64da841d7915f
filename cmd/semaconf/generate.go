package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
)

func generateCommand(a *app) *cobra.Command {
	var o generateOptions
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Choose a back end for each port, and write the package",
		Long: `Generate writes the package, its defaults table and semaconf.lock. Commit them.

It probes this machine if it is a target. The first run records the results in
semaconf.lock, and later runs only verify them. For other ports it uses the
results in semaconf.lock, or else the built-in table. GOOS and GOARCH have no
effect: use --target.

These flags default to what the package's go:generate line says: --target,
--prefer, --require, --via, --tests, --sets, --permits and --interop. To turn
one off, write it as in --permits=false. To clear one, write it as in --prefer=.

In a folder for C it probes nothing, and takes those flags from semaconf.lock.`,
		Example: `  semaconf generate
  semaconf generate --out internal/sema --target linux,darwin,windows/amd64
  semaconf generate --target linux --require sysv --tests`,
		Args: func(cmd *cobra.Command, args []string) error {
			return cmp.Or(o.CheckWords(args), cobra.NoArgs(cmd, args))
		},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			typed := config.TypedIn(cmd.Flags(), o.Flags)
			if forC, err := a.isForC(typed); err != nil {
				return err
			} else if forC {
				return a.generateForC(cmd.Context(), o, typed)
			}
			if o.Flags, err = a.planFlags(typed); err != nil {
				return err
			}
			return a.generate(cmd.Context(), o, nil)
		},
	}
	o.declare(cmd.Flags())
	return a.withOut(cmd, always)
}

// generateOptions are the flags of "generate", as typed.
type generateOptions struct {
	config.Flags
	Package string
	NoProbe bool
	forInit bool // every back end is to be probed, whatever semaconf.lock holds
}

func (o *generateOptions) declare(flags *pflag.FlagSet) {
	flags.AddFlagSet(o.FlagSet())
	flags.StringVar(&o.Package, "package", "", "the package's `NAME`, if the folder has no Go files of yours")
	flags.BoolVar(&o.NoProbe, "no-probe", false, "do not probe this machine")
}

// generate probes the host, plans every target and writes the package.
// If more is not nil, it returns further changes to make at the same time.
func (a *app) generate(ctx context.Context, o generateOptions, more func(*config.Settings, *config.Lock) ([]folder.Change, error)) error {
	s, l, err := a.loadWith(o)
	if err != nil {
		return err
	}
	if _, err := importPathOf(a.dir); err != nil { // This would fail later, but the probes take a while.
		return err
	}
	probed, err := a.probeForGenerate(ctx, o, s, l)
	if err != nil {
		return err
	}
	var choices []config.Choice
	var before map[port.Port]port.Backend
	changes, err := folder.Update(ctx, a.dir, func() (changes []folder.Change, err error) {
		if s, l, err = a.loadWith(o); err != nil {
			return nil, err
		}
		before = folder.Written(a.dir)
		a.recordProbed(probed, o, l)
		if choices, err = config.Plan(s, l); err != nil {
			return nil, kit.No("the settings cannot be met, so nothing was changed:\n%v", err)
		}
		layout, changes, err := a.changes(choices, s, l)
		if changes = folder.Retire(a.dir, changes, layout.Retired(l.Package)); err != nil || more == nil {
			return changes, err
		}
		others, err := more(s, l)
		return append(changes, others...), err
	})
	if err == nil {
		a.summarise(choices, s)
		a.announce(before, choices, s, l)
		a.printChanges(changes, l.Package)
	}
	return err
}

// loadWith reads the settings and semaconf.lock, and applies generate's flags to both.
func (a *app) loadWith(o generateOptions) (s *config.Settings, l *config.Lock, err error) {
	if s, l, err = a.load(config.LoadMergedLock); err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(l.CheckRevision(a.dir), s.SetFlags(o.Flags)); err != nil {
		return nil, nil, err
	}
	l.Flags, l.Revision = s.Flags.Plan(), config.Revision
	l.Package, err = folder.PackageName(a.dir, o.Package, l.Package)
	return s, l, err
}

// changes renders the plan and compares it with the folder. It is all that
// "generate" and "check" share after planning.
func (a *app) changes(choices []config.Choice, s *config.Settings, l *config.Lock) (gen.Layout, []folder.Change, error) {
	layout := gen.NewLayout(choices, s)
	importPath, err := importPathOf(a.dir)
	if err != nil {
		return layout, nil, err
	}
	output := a.output(s.Flags)
	internal, err := output.InternalDir(layout.Below())
	if err != nil {
		return layout, nil, err
	}
	files, err := layout.Files(gen.Place{Package: l.Package, ImportPath: importPath, Internal: internal})
	if err != nil {
		return layout, nil, err
	}
	changes, err := output.Changes(append(files, gen.File{Name: config.LockName, Data: l.Encode()}))
	return layout, changes, err
}

// output returns the package's folder. What the last run wrote there is worked out from the flags
// in its semaconf.lock. If there is generated code but that file is lost, this run's flags stand in for those.
func (a *app) output(flags config.Flags) folder.Output {
	return folder.NewOutput(a.dir, func() (paths []string) {
		s, l, err := a.load(config.LoadMergedLock)
		if err == nil && (l.Package != "" || l.Flags.Lang == config.LangC) {
			flags = l.Flags
		} else if err != nil || len(folder.Generated(a.dir)) == 0 && !folder.IsForC(a.dir) {
			return nil
		}
		if s.SetFlags(flags) != nil { // Then the settings have changed, and the last plan cannot be told.
			return nil
		}
		if flags.Lang == config.LangC {
			for _, f := range gen.FilesForC("", s, a.isMesonSubproject()) {
				paths = append(paths, f.Name)
			}
			return paths
		}
		choices, _ := config.Plan(s, l) // A port whose settings cannot be met adds no file.
		return folder.LastPaths(a.dir, gen.NewLayout(choices, s))
	})
}
