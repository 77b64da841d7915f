// Package gopkg looks at the Go package that the output is part of.
package gopkg

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/internal/userfile"
)

// Name returns the name of the package that the user's own files in dir
// declare, or "" if there are none. The generated files have no say, since
// they may be stale or damaged.
func Name(ctx context.Context, dir string, generated []string) (string, error) {
	declared := declaredNames(dir, generated)
	if len(declared) == 0 {
		return "", nil
	}
	if name := loadName(ctx, dir, generated); name != "" {
		return name, nil
	}
	// The go command has no answer if the files are all tests or all for other
	// ports, or if go.mod is in disorder. The files themselves still may.
	if len(declared) > 1 {
		return "", fmt.Errorf("cannot tell the package in %s, whose files declare %s; name it with --package", dir, strings.Join(declared, " and "))
	}
	return declared[0], nil
}

// loadName asks the go command, which knows which files count.
func loadName(ctx context.Context, dir string, generated []string) string {
	cfg, err := config(ctx, dir, packages.NeedName)
	if err != nil {
		return ""
	}
	cfg.Env = append(cfg.Env, "GOOS="+port.Host().OS, "GOARCH="+port.Host().Arch, "GOPROXY=off")
	for _, name := range generated {
		cfg.Overlay[filepath.Join(cfg.Dir, name)] = []byte("//go:build ignore\n\npackage ignored\n")
	}
	if pkgs, err := packages.Load(cfg, "."); err == nil && len(pkgs) == 1 && len(pkgs[0].Errors) == 0 {
		return pkgs[0].Name
	}
	return ""
}

var ignored = regexp.MustCompile(`(?m)^//(go:build| \+build) ignore\s*$`)

// declaredNames reads package clauses, for any port. A test's counts only if
// there is no other, and that of a file tagged "ignore" never does.
func declaredNames(dir string, generated []string) []string {
	var names, ofTests []string
	entries, _ := os.ReadDir(dir) // a folder that is not there has none
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, ".go") || strings.ContainsAny(name[:1], "._") || slices.Contains(generated, name) {
			continue
		}
		head, _ := userfile.Head(filepath.Join(dir, name)) // a file that cannot be read declares nothing
		f, _ := parser.ParseFile(token.NewFileSet(), name, string(head), parser.PackageClauseOnly|parser.ParseComments)
		if f == nil || f.Name.Name == "" || f.Name.Name == "_" {
			continue
		}
		switch {
		case slices.ContainsFunc(f.Comments, func(g *ast.CommentGroup) bool {
			return slices.ContainsFunc(g.List, func(c *ast.Comment) bool { return ignored.MatchString(c.Text) })
		}):
		case strings.HasSuffix(name, "_test.go"):
			ofTests = append(ofTests, strings.TrimSuffix(f.Name.Name, "_test"))
		default:
			names = append(names, f.Name.Name)
		}
	}
	if len(names) == 0 {
		names = ofTests
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var (
	majorVersion = regexp.MustCompile(`^v[0-9]+$`)
	notInName    = regexp.MustCompile(`[^\pL\p{Nd}_]`)
)

// NameFromDir returns a package name for a folder that has no Go files yet.
func NameFromDir(dir string) string {
	dir, _ = filepath.Abs(dir) // if that fails, the fallback name serves
	if majorVersion.MatchString(filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	name := notInName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "")
	if CheckName(name) != nil || name == "main" { // which would need a func main
		return "sema"
	}
	return name
}

// CheckName reports whether name can follow the word "package".
func CheckName(name string) error {
	if !token.IsIdentifier(name) || name == "_" {
		return fmt.Errorf("%q is not a valid Go package name", text.Clip(name, 60))
	}
	return nil
}

// config sets go/packages to load dir as the user's builds would, but never
// to write. Outside any module it supplies a go.mod of its own.
func config(ctx context.Context, dir string, mode packages.LoadMode) (*packages.Config, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	cfg := &packages.Config{Context: ctx, Dir: dir, Mode: mode, Env: append(os.Environ(), "PWD="+dir), Overlay: map[string][]byte{}}
	if strings.Contains(os.Getenv("GOFLAGS"), "-mod=mod") {
		cfg.BuildFlags = []string{"-mod=readonly"}
	}
	for parent := dir; os.Getenv("GO111MODULE") != "off"; parent = filepath.Dir(parent) {
		if _, err := os.Stat(filepath.Join(parent, "go.mod")); err == nil {
			break
		}
		if parent == filepath.Dir(parent) {
			cfg.Overlay[filepath.Join(dir, "go.mod")] = []byte("module standalone\n\ngo 1.24\n")
			cfg.Env = append(cfg.Env, "GOWORK=off")
			break
		}
	}
	return cfg, nil
}
