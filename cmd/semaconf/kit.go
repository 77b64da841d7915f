package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/text"
)

func kitCommand(a *app) *cobra.Command {
	var target, file string
	var cgo bool
	cmd := &cobra.Command{
		Use:   "kit --target PORT -o FILE",
		Short: "Build one program that probes a machine with no Go toolchain",
		Long: `Kit builds a self-contained program for a port. Run there with no arguments, it
prints a result for import. It also has the doctor, bench, inspect and remove commands.`,
		Example: "  semaconf kit --target openbsd/amd64 -o kit",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if target == "" || file == "" {
				return errors.New("kit needs both --target PORT and -o FILE")
			}
			return a.buildKit(cmd.Context(), target, file, cgo)
		},
	}
	cmd.Flags().StringVar(&target, "target", "", "the `PORT` to build for, such as openbsd/amd64")
	cmd.Flags().StringVarP(&file, "output", "o", "", "the `FILE` to write")
	cmd.Flags().BoolVar(&cgo, "cgo", false, "include back ends that need cgo; the kit then needs the machine's C library")
	return a.withOut(cmd, never)
}

// buildKit builds a kit for one port and saves it as file.
func (a *app) buildKit(ctx context.Context, target, file string, cgo bool) error {
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return err
	}
	p, err := onePort(s, target)
	if err != nil {
		return fmt.Errorf("--target: %w", err)
	}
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
	dir, name := filepath.Split(gen.Resolve(file))
	save := func() ([]gen.Change, error) { return []gen.Change{{Name: name, New: program, Program: true}}, nil }
	if _, err := gen.Update(ctx, cmp.Or(dir, "."), save); err != nil {
		return fmt.Errorf("-o: %w", err)
	}
	a.Printf("wrote %s\n", text.Line(file))
	a.Notef("On %s, run: ./%s > result.json\nThen, here: %s", p, filepath.Base(file), a.command("import", "result.json"))
	return nil
}
