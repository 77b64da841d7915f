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

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/text"
)

// commandPath is this program's import path.
const commandPath = source.Module + "/cmd/semaconf"

// oldestLanguage is the first version of Go's language in which the output compiles.
const oldestLanguage = "1.18"

// importPathOf returns the import path of the package in dir. It fails if the
// package could not be imported, or would not compile in its module.
func importPathOf(dir string) (string, error) {
	root := gen.ModuleRoot(dir)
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
	inModule, err := filepath.Rel(root, gen.Absolute(dir))
	importPath := path.Join(modfile.ModulePath(data), filepath.ToSlash(inModule))
	if err = cmp.Or(err, module.CheckImportPath(importPath)); err == nil && slices.Contains(strings.Split(filepath.ToSlash(inModule), "/"), "vendor") {
		err = errors.New("the go command keeps the name vendor for itself")
	}
	if err != nil {
		return "", fmt.Errorf("a package in %s could not be imported: %w", dir, err)
	}
	return importPath, nil
}

// isTool reports whether "go tool semaconf" runs in dir, by its own module or by another in the workspace.
func isTool(dir string) bool {
	return slices.ContainsFunc(append(gen.Workspace(dir), gen.ModuleRoot(dir)), func(root string) bool {
		goMod := filepath.Join(root, "go.mod")
		data, _ := os.ReadFile(goMod) // A module that cannot be read has no tools.
		f, err := modfile.Parse(goMod, data, nil)
		return err == nil && slices.ContainsFunc(f.Tool, func(t *modfile.Tool) bool { return t.Path == commandPath })
	})
}
