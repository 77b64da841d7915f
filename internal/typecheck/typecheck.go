// Package typecheck shows that a generated package builds, with the user's own files, on each port.
package typecheck

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/tools/go/packages"

	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// A Checker type-checks the package in a folder, port by port.
// It is safe for use by many goroutines.
//
// It reads dependencies from source, without their function bodies, and parses
// each file once. Export data would mean compiling Go's library for each port.
type Checker struct {
	dir       string
	generated []string
	fset      *token.FileSet
	outgrown  atomic.Bool
	parsed    sync.Map // file name to func() (*ast.File, error)
}

// NewChecker returns a Checker for dir, which holds the generated files named.
func NewChecker(dir string, generated []string) *Checker {
	return &Checker{dir: dir, generated: generated, fset: token.NewFileSet()}
}

// A Finding is the outcome for one port.
type Finding struct {
	Problems  []string
	Unchecked []string // files that need a C compiler for the port
}

// Check type-checks for p with cgo off, and with it on if that differs.
func (c *Checker) Check(ctx context.Context, p port.Port) (f Finding, err error) {
	tools := toolchain.For(p)
	withCgo := cgoOnly(c.dir, p)
	// The user's own cgo files are left out of the build without cgo, and the
	// package may not be meant to build without them. So their names are excused.
	excused := map[string]bool{}
	for _, name := range withCgo {
		if !slices.Contains(c.generated, name) {
			for _, id := range c.declarations(name, true) {
				excused[id.Name] = true
			}
		}
	}
	if f.Problems, _, err = c.load(ctx, tools, false, excused); err != nil {
		return f, err
	}
	f.Problems = append(f.Problems, c.testClashes(p)...)
	if len(withCgo) == 0 {
		return f, nil
	}
	f.Unchecked = withCgo
	if tools.MayHaveCC() {
		problems, compilerWorks, err := c.load(ctx, tools, true, nil)
		if err != nil {
			return f, err
		}
		if compilerWorks {
			f.Problems, f.Unchecked = append(f.Problems, problems...), nil
		}
	}
	return f, nil
}

// newerGo matches how go/types and go/packages remark on a later Go than their own. Both carry on.
var newerGo = regexp.MustCompile(`requires newer Go version|of the source-processing packages but runs version`)

// Outgrown reports whether the checks so far have met code for a later Go than the one
// that built semaconf. If so, a problem may be only a new feature of the language.
func (c *Checker) Outgrown() bool { return c.outgrown.Load() }

// load type-checks the package once, and passes over errors about the excused names.
func (c *Checker) load(ctx context.Context, tools toolchain.Toolchain, cgo bool, excused map[string]bool) (problems []string, compilerWorks bool, err error) {
	cfg := loadConfig(ctx, c.dir, packages.NeedName|packages.NeedImports|packages.NeedDeps|packages.NeedTypes|packages.NeedSyntax|packages.NeedTypesSizes)
	var homes []os.FileInfo
	for _, sub := range foldersOf(c.generated) {
		home, err := os.Stat(filepath.Join(cfg.Dir, sub))
		if err != nil {
			return nil, false, err
		}
		homes = append(homes, home)
	}
	cfg.Env, cfg.Fset = append(cfg.Env, tools.Env(cgo)...), c.fset
	cfg.ParseFile = func(_ *token.FileSet, name string, src []byte) (*ast.File, error) {
		parse, _ := c.parsed.LoadOrStore(name, sync.OnceValues(func() (*ast.File, error) { return c.parse(name, src, homes) }))
		return parse.(func() (*ast.File, error))()
	}
	roots, err := packages.Load(cfg, ".")
	if err != nil {
		return nil, false, err
	}
	compilerWorks = true
	packages.Visit(roots, nil, func(pkg *packages.Package) {
		for _, e := range pkg.Errors {
			switch {
			case newerGo.MatchString(e.Msg):
				c.outgrown.Store(true)
			case pkg.PkgPath == "runtime/cgo" && e.Kind == packages.ListError:
				compilerWorks = false
			case pkg.Name == "main" && e.Kind == packages.ListError && !cgo && tools.Port.LinksOnlyWithCgo():
				// The go command refuses to link a program here, which says nothing about its types.
			case e.Kind == packages.TypeError && slices.Contains(roots, pkg) && len(excused) > 0 && excused[c.nameAt(pkg.Syntax, e.Pos)]:
			case e.Kind == packages.ListError || slices.Contains(roots, pkg) || c.isGenerated(pkg, roots):
				problems = append(problems, strings.TrimPrefix(strings.ReplaceAll(e.Error(), cfg.Dir+string(filepath.Separator), ""), "-: "))
			}
		}
	})
	return problems, compilerWorks, nil
}

// isGenerated reports whether pkg is one of the generated packages below the root.
func (c *Checker) isGenerated(pkg *packages.Package, roots []*packages.Package) bool {
	return slices.ContainsFunc(c.generated, func(name string) bool { return pkg.PkgPath == roots[0].PkgPath+"/"+path.Dir(name) })
}

// nameAt returns the identifier at a position such as "doc.go:5:36", if there is one.
func (c *Checker) nameAt(files []*ast.File, position string) string {
	for _, f := range files {
		for node := range ast.Preorder(f) {
			if id, ok := node.(*ast.Ident); ok && c.fset.Position(id.Pos()).String() == position {
				return id.Name
			}
		}
	}
	return ""
}

// testClashes finds names that both a generated file and a file of the user's
// declare, when the package's tests are built. Tests are not type-checked in
// full, because they are often meant for only some of the targets.
func (c *Checker) testClashes(p port.Port) (problems []string) {
	pkg, _ := toolchain.BuildContext(p, true).ImportDir(c.dir, 0) // The type check reports any error.
	first := map[string]string{}
	for _, name := range slices.Concat(pkg.GoFiles, pkg.CgoFiles, pkg.TestGoFiles) {
		for _, id := range c.declarations(name, false) {
			other := first[id.Name]
			if other == "" || id.Name == "_" || id.Name == "init" {
				first[id.Name] = name
			} else if slices.Contains(pkg.TestGoFiles, name) && slices.Contains(c.generated, name) != slices.Contains(c.generated, other) {
				problems = append(problems, fmt.Sprintf("%s:%d: %s redeclared; it is also in %s", name, c.fset.Position(id.Pos()).Line, id.Name, other))
			}
		}
	}
	return problems
}

// declarations returns the names that a file declares at the top level.
func (c *Checker) declarations(name string, withMethods bool) (ids []*ast.Ident) {
	parse, _ := c.parsed.LoadOrStore(name, sync.OnceValues(func() (*ast.File, error) {
		return parser.ParseFile(c.fset, filepath.Join(c.dir, name), nil, parser.SkipObjectResolution)
	}))
	f, _ := parse.(func() (*ast.File, error))()
	if f == nil {
		return nil
	}
	ast.Inspect(f, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv == nil || withMethods {
				ids = append(ids, node.Name)
			}
		case *ast.TypeSpec:
			ids = append(ids, node.Name)
		case *ast.ValueSpec:
			ids = append(ids, node.Names...)
		default:
			return true
		}
		return false
	})
	return ids
}

// parse drops the bodies of functions, except in homes: the folders of the package and of the generated ones below it.
func (c *Checker) parse(name string, src []byte, homes []os.FileInfo) (*ast.File, error) {
	f, err := parser.ParseFile(c.fset, name, src, parser.AllErrors|parser.SkipObjectResolution)
	dir, _ := os.Stat(filepath.Dir(name))
	atHome := slices.ContainsFunc(homes, func(home os.FileInfo) bool { return os.SameFile(dir, home) })
	// What cgo makes of a file is in the build cache, under a name with no ".go".
	if f != nil && !atHome && strings.HasSuffix(name, ".go") {
		for _, decl := range f.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				fn.Body = nil
			}
		}
	}
	return f, err
}

// loadConfig sets go/packages to load dir as the user's builds would, but never
// to write.
func loadConfig(ctx context.Context, dir string, mode packages.LoadMode) *packages.Config {
	dir = folder.Absolute(dir)
	cfg := &packages.Config{Context: ctx, Dir: dir, Mode: mode, Env: append(os.Environ(), "PWD="+dir)}
	if folder.IsLeftOutOfWorkspace(dir) { // Such a module can only be built by itself.
		cfg.Env = append(cfg.Env, "GOWORK=off")
	}
	if strings.Contains(os.Getenv("GOFLAGS"), "-mod=mod") {
		cfg.BuildFlags = []string{"-mod=readonly"}
	}
	return cfg
}
