package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/semaconf/semaconf/internal/plan"
	"github.com/semaconf/semaconf/internal/scratch"
)

// Kit builds a kit for one port and saves it as file.
func (a *App) Kit(ctx context.Context, target, file string, cgo bool) error {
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
	a.Console.Status("building a kit for %s", p)
	program, err := module.Kit(ctx, plan.Choose(p, s, l).Backend.Kind, cgo)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if err := saveProgram(file, program); err != nil {
		return fmt.Errorf("cannot write %s: %w", file, err)
	}
	a.Console.Printf("wrote %s\n", file)
	a.Console.Notef("On a %s machine, run: ./%s > result.json\nThen, here: %s", p, filepath.Base(file), a.command("import", "result.json"))
	return nil
}

// saveProgram replaces file whole, which also works while it is running.
func saveProgram(file string, program []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), ".semaconf-kit-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // it is gone if all went well
	_, err = temp.Write(program)
	if err := cmp.Or(err, temp.Close(), os.Chmod(temp.Name(), 0o755)); err != nil {
		return err
	}
	return os.Rename(temp.Name(), file)
}
