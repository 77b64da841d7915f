package main

import (
	"cmp"
	"errors"
	"fmt"
	goversion "go/version"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/text"
)

// This file finds the package that a command is for, and its module.

func always() bool { return true }
func never() bool  { return false }

// withOut gives cmd the --out flag, and finds the package if that is not given.
// If there are several, the command stops if mustBeSure says so, and otherwise warns.
func (a *app) withOut(cmd *cobra.Command, mustBeSure func() bool) *cobra.Command {
	var out string
	cmd.Flags().StringVar(&out, "out", "", "the generated package's folder, `DIR` (default: this folder, or the only generated package below it)")
	_ = cmd.MarkFlagDirname("out") // It fails only if the flag is missing.
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Name() == "check" && len(args) > 0 {
			return nil
		}
		if a.dir = folder.Resolve(out); out == "" {
			if err := a.findPackage(mustBeSure(), cmd.Name() == "check"); err != nil {
				return err
			}
		}
		a.warnOfMisnamed()
		return nil
	}
	return cmd
}

func (a *app) warnOfMisnamed() {
	for _, path := range config.Misnamed(a.dir) {
		a.Warnf("%s is not read; if it holds the settings, rename it to %s", path, config.SettingsName)
	}
}

func (a *app) findPackage(mustBeSure, toCheck bool) error {
	if folder.UnderGoGenerate() || folder.IsHome(".") { // The go generate command runs in the package's folder.
		return nil
	}
	below := folder.Packages(".")
	if toCheck {
		a.notePassedOver(".", below)
	}
	switch {
	case len(below) == 1:
		a.dir = below[0]
		a.Notef("using the package in %s", a.dir)
	case len(below) > 1 && mustBeSure:
		return fmt.Errorf("there are several generated packages here: %s; name one with --out, or check them all with `semaconf check ./...`", strings.Join(below, ", "))
	case len(below) > 1:
		a.Warnf("there are several generated packages here: %s; going by the built-in settings, unless you name one with --out", strings.Join(below, ", "))
	}
	return nil
}

// commandPath is this program's import path.
const commandPath = source.Module + "/cmd/semaconf"

// oldestLanguage is the first version of Go's language in which the output compiles.
const oldestLanguage = "1.18"

// importPathOf returns the import path of the package in dir. It fails if the
// package could not be imported, or would not compile in its module.
func importPathOf(dir string) (string, error) {
	root := folder.ModuleRoot(dir)
	if root == "" {
		return "", fmt.Errorf("%s is not in a Go module, so the output's packages would have no import path; work inside a module, or run `go mod init` first", dir)
	}
	goMod := filepath.Join(root, "go.mod")
	data, err := os.ReadFile(goMod)
	if err != nil {
		return "", err
	}
	if f, err := modfile.ParseLax(goMod, data, nil); err == nil && (f.Go == nil || goversion.Compare("go"+f.Go.Version, "go"+oldestLanguage) < 0) {
		return "", fmt.Errorf("the package uses generics, so the go line in go.mod must be %s or later; to raise it, run: go mod edit -go=%[1]s %s", oldestLanguage, text.Shell(goMod))
	}
	inModule, err := filepath.Rel(root, folder.Absolute(dir))
	importPath := path.Join(modfile.ModulePath(data), filepath.ToSlash(inModule))
	if err = cmp.Or(err, module.CheckImportPath(importPath)); err == nil && slices.Contains(strings.Split(filepath.ToSlash(inModule), "/"), "vendor") {
		err = errors.New("the go command keeps the name vendor for itself")
	}
	if err != nil {
		return "", fmt.Errorf("a package in %s could not be imported: %w", dir, err)
	}
	return importPath, nil
}
