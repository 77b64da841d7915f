package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/text"
)

func kitCommand(a *app) *cobra.Command {
	var o kitOptions
	cmd := &cobra.Command{
		Use:   "kit --target LIST -o FILE|DIR/",
		Short: "Build a program that probes a machine which has no Go",
		Long: `Kit builds a self-contained program for a port. Run there with no arguments, it
prints a result for import. It also has the doctor, bench, inspect and remove
commands. In a folder, each target's kit is called kit-GOOS-GOARCH.`,
		Example: "  semaconf kit --target openbsd/amd64 -o kit\n  semaconf kit --target darwin,freebsd -o kits/",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(o.Targets) == 0 || o.Output == "" {
				return errors.New("kit needs both --target LIST and -o FILE or -o DIR/")
			}
			return a.kits(cmd.Context(), o)
		},
	}
	cmd.Flags().StringArrayVar(&o.Targets, "target", nil, config.TargetHelp)
	cmd.Flags().StringVarP(&o.Output, "output", "o", "", "the `FILE` to write, or a folder that gets a kit for each target")
	cmd.Flags().BoolVar(&o.Cgo, "cgo", false, "include back ends that need cgo; the kit then needs the machine's C library")
	return a.withOut(cmd, never)
}

// kitOptions are the flags of "kit".
type kitOptions struct {
	Targets []string
	Output  string
	Cgo     bool
}

func (a *app) kits(ctx context.Context, o kitOptions) error {
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return err
	}
	targets, err := targetsOr(nil, s, o.Targets)
	if err != nil {
		return err
	}
	if info, err := os.Stat(o.Output); err == nil && info.IsDir() || os.IsPathSeparator(o.Output[len(o.Output)-1]) {
		return a.kitsInFolder(ctx, targets, o, s, l)
	} else if len(targets) > 1 {
		return fmt.Errorf("--target matches %d ports, so -o must be a folder: write -o %s/", len(targets), o.Output)
	}
	p, file := targets[0], o.Output
	if !strings.EqualFold(filepath.Ext(file), ".exe") {
		file = p.Exe(file)
	}
	if err := a.buildKit(ctx, p, file, o.Cgo, s, l); err != nil {
		return err
	}
	here := "./"
	if p.OS == "windows" {
		here = `.\`
	}
	a.Notef("On %s, run: %s > result.json\nThen, here, run: %s", p, here+text.Shell(filepath.Base(file)), a.command("import", "result.json"))
	return nil
}

// kitsInFolder builds every kit that it can, and then names those that it could not.
func (a *app) kitsInFolder(ctx context.Context, targets []port.Port, o kitOptions, s *config.Settings, l *config.Lock) error {
	var bare []port.Port
	var failures []error
	for _, p := range targets {
		if len(p.Backends()) == 0 {
			bare = append(bare, p)
		} else if err := a.buildKit(ctx, p, filepath.Join(folder.Resolve(o.Output), p.Exe("kit-"+p.OS+"-"+p.Arch)), o.Cgo, s, l); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			failures = append(failures, fmt.Errorf("no kit for %s: %w", p, err))
		}
	}
	if len(bare) == len(targets) {
		return fmt.Errorf("no back end builds for %s, so a kit would have nothing to probe", port.List(bare, s.Ports))
	} else if len(bare) > 0 {
		a.Notef("passed over %s, where no back end builds", port.List(bare, s.Ports))
	}
	if len(bare)+len(failures) < len(targets) {
		a.Notef("Run each kit on a machine of its port, and save what it prints as a file.\nThen give the files to `%s`.", a.command("import"))
	}
	return errors.Join(failures...)
}

// buildKit builds a kit for one port and saves it as file.
func (a *app) buildKit(ctx context.Context, p port.Port, file string, cgo bool, s *config.Settings, l *config.Lock) error {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("-o %s is not a regular file; name the kit itself", file)
	}
	module, err := scratch.Open(p)
	if err != nil {
		return err
	}
	defer module.Close()
	module.Permits = s.Permits()
	a.Status("building a kit for %s", p)
	program, err := module.Kit(ctx, kitPlan(p, s, l), cgo)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	dir, name := filepath.Split(folder.Resolve(file))
	save := func() ([]folder.Change, error) {
		return []folder.Change{{Name: name, New: program, Program: true}}, nil
	}
	if _, err := folder.Update(ctx, cmp.Or(dir, "."), save); err != nil {
		return fmt.Errorf("-o: %w", err)
	}
	a.Printf("wrote %s\n", text.Line(file))
	return nil
}
