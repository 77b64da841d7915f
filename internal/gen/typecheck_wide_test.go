//go:build wide

package gen

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// "semaconf check" leaves out the built-in ports of a package that has no code of its own, on the strength of this test.
// Names from C are not checked: that takes each port's compiler.
func TestWideOutputTypeChecksOnEveryPort(t *testing.T) {
	s, err := config.ParseSettings("", "")
	testenv.Must(t, err)
	sources := &sourceCache{fset: token.NewFileSet(), output: map[string]*sourceFile{}}
	var plans []renderedPlan
	add := func(flags config.Flags, lock *config.Lock) {
		_, files := renderWith(t, flags, lock)
		plan := renderedPlan{strings.Join(flags.Args(), " "), map[string][]*sourceFile{}}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if importPath := path.Join(userPath, path.Dir(name)); path.Ext(name) == ".go" {
				plan.packages[importPath] = append(plan.packages[importPath], sources.parse(t, files[name]))
			}
		}
		plans = append(plans, plan)
	}
	for _, flags := range everyPlan() {
		add(flags, &config.Lock{})
	}
	// A narrow --target leaves out files that other ports would build. A lock may unlock a futex, and add link flags.
	var systems []string
	unlocking := &config.Lock{}
	for _, p := range s.Ports {
		systems = append(systems, p.OS)
		for _, b := range p.Backends() {
			r := probe.Result{Target: p.String(), Kind: b.Kind, Via: b.Via, Verdict: probe.Works, Runner: probe.Native}
			if p.NeedsCgo(b) {
				r.Link = port.LinkFlags
			}
			unlocking.Record(r)
		}
	}
	whole := config.Flags{Permits: config.On, Interop: config.InteropLibc, Tests: true}
	for _, whole.Via = range []string{port.Libc, ""} {
		add(whole, unlocking)
	}
	for _, system := range slices.Compact(systems) {
		whole.Targets = []string{system}
		add(whole, &config.Lock{})
	}
	for _, p := range s.Ports {
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			c := portChecker{port: p, sources: sources, checked: map[string]*types.Package{}, picked: map[pick]bool{}, tables: map[*sourceFile]bool{}}
			for _, plan := range plans {
				for _, cgo := range []bool{false, true} {
					if err := c.checkPlan(plan, cgo); err != nil {
						t.Fatalf("with the flags %q and cgo=%t:\n%v", plan.flags, cgo, err)
					}
				}
			}
		})
	}
}

// everyPlan returns each combination of the flags that change the files. --require only forces what --prefer
// can give. With the target js, every port gets the fallback.
func everyPlan() []config.Flags {
	plans := []config.Flags{{Targets: []string{"js"}}}
	for _, prefer := range [][]string{nil, {port.Unnamed}, {port.SysV}, {port.Named}} {
		plans = append(plans, config.Flags{Prefer: prefer}, config.Flags{Prefer: prefer, Via: port.Libc})
	}
	vary := func(changes ...func(*config.Flags)) {
		for _, flags := range slices.Clone(plans) {
			for _, change := range changes {
				change(&flags)
				plans = append(plans, flags)
			}
		}
	}
	vary(func(f *config.Flags) { f.Sets = config.Off })
	vary(func(f *config.Flags) { f.Permits = config.On })
	vary(func(f *config.Flags) { f.Interop = config.InteropDefault }, func(f *config.Flags) { f.Interop = config.InteropLibc })
	vary(func(f *config.Flags) { f.Tests = true })
	return slices.DeleteFunc(plans, func(f config.Flags) bool { return f.Sets == config.Off && f.Permits == "" && f.Interop == "" })
}

type renderedPlan struct {
	flags    string
	packages map[string][]*sourceFile // by import path
}

type sourceFile struct {
	File
	syntax  *ast.File
	imports []string
	code    [sha256.Size]byte // the digest of what follows the constraint, which differs between most plans
}

// A sourceCache parses each file once, for all the plans and ports.
type sourceCache struct {
	fset   *token.FileSet
	output map[string]*sourceFile // by name and content
	std    sync.Map               // path to func() (*ast.File, error)
}

func (s *sourceCache) parse(t *testing.T, f File) *sourceFile {
	key := f.Name + "\n" + string(f.Data)
	if known := s.output[key]; known != nil {
		return known
	}
	syntax, err := parser.ParseFile(s.fset, f.Name, f.Data, parser.SkipObjectResolution)
	testenv.Must(t, err)
	file := &sourceFile{File: f, syntax: syntax, code: sha256.Sum256(f.Data[s.fset.Position(syntax.Package).Offset:])}
	for _, spec := range syntax.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		file.imports = append(file.imports, importPath)
	}
	s.output[key] = file
	return file
}

func (s *sourceCache) parseStd(name string) (*ast.File, error) {
	parse, _ := s.std.LoadOrStore(name, sync.OnceValues(func() (*ast.File, error) {
		return parser.ParseFile(s.fset, name, nil, parser.SkipObjectResolution)
	}))
	return parse.(func() (*ast.File, error))()
}

// A portChecker checks a package only once for each set of files and imports that it has on one port.
type portChecker struct {
	port    port.Port
	sources *sourceCache
	checked map[string]*types.Package
	picked  map[pick]bool
	tables  map[*sourceFile]bool
}

type pick struct {
	file *sourceFile
	cgo  bool
}

// builds follows the go command's rules.
func (c *portChecker) builds(f *sourceFile, cgo bool) bool {
	match, known := c.picked[pick{f, cgo}]
	if !known {
		rules := toolchain.BuildContext(c.port, cgo)
		rules.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(f.Data)), nil }
		match, _ = rules.MatchFile("", path.Base(f.Name))
		match = match && (cgo || !slices.Contains(f.imports, "C"))
		c.picked[pick{f, cgo}] = match
	}
	return match
}

// checkPlan checks every package that has files for the port, as "go vet ./..." would.
func (c *portChecker) checkPlan(plan renderedPlan, cgo bool) error {
	loaded := map[string]*types.Package{}
	var load func(importPath string) (*types.Package, error)
	load = func(importPath string) (*types.Package, error) {
		if !strings.HasPrefix(importPath, userPath) {
			return c.std(importPath)
		} else if pkg := loaded[importPath]; pkg != nil {
			return pkg, nil
		}
		var files []*ast.File
		key, newTable := []byte(importPath), false
		for _, f := range plan.packages[importPath] {
			if !c.builds(f, cgo) {
				continue
			}
			// The table of all ports is plain data, and would make most plans differ. So each is checked once.
			if files = append(files, f.syntax); f.Name != DefaultsName {
				key = append(key, f.code[:]...)
			} else if !c.tables[f] {
				c.tables[f], newTable = true, true
			}
			for _, imported := range f.imports {
				if strings.HasPrefix(imported, userPath) {
					pkg, err := load(imported)
					if err != nil {
						return nil, err
					}
					key = fmt.Appendf(key, "%p", pkg)
				}
			}
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("%s has no files", importPath)
		}
		var err error
		if c.checked[string(key)] == nil || newTable {
			// The output promises to be in the language of Go 1.18.
			conf := types.Config{Importer: importerFunc(load), FakeImportC: true, GoVersion: "go1.18", Sizes: types.SizesFor("gc", c.port.Arch)}
			conf.Error = func(e error) { err = errors.Join(err, e) }
			c.checked[string(key)], _ = conf.Check(importPath, c.sources.fset, files, nil)
		}
		loaded[importPath] = c.checked[string(key)]
		return loaded[importPath], err
	}
	for importPath, files := range plan.packages {
		if importPath == userPath || slices.ContainsFunc(files, func(f *sourceFile) bool { return c.builds(f, cgo) }) {
			if _, err := load(importPath); err != nil {
				return err
			}
		}
	}
	return nil
}

// std loads the declarations of a package of the standard library, which are the same with cgo on and off.
func (c *portChecker) std(importPath string) (*types.Package, error) {
	if importPath == "unsafe" {
		return types.Unsafe, nil
	} else if pkg := c.checked[importPath]; pkg != nil {
		return pkg, nil
	}
	dir := filepath.Join(build.Default.GOROOT, "src", importPath)
	if strings.HasPrefix(importPath, "golang.org/") {
		dir = filepath.Join(build.Default.GOROOT, "src", "vendor", importPath)
	}
	listed, err := toolchain.BuildContext(c.port, false).ImportDir(dir, 0)
	if err != nil {
		return nil, err
	}
	var files []*ast.File
	for _, name := range listed.GoFiles {
		f, err := c.sources.parseStd(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	conf := types.Config{Importer: importerFunc(c.std), IgnoreFuncBodies: true, Sizes: types.SizesFor("gc", c.port.Arch)}
	c.checked[importPath], err = conf.Check(importPath, c.sources.fset, files, nil)
	return c.checked[importPath], err
}

type importerFunc func(importPath string) (*types.Package, error)

func (f importerFunc) Import(importPath string) (*types.Package, error) { return f(importPath) }
