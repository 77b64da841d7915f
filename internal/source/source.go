// Package source has the source files that semaconf carries: which of them a build
// uses, how Go files are put together from them, and their digests. It does no I/O.
package source

import (
	"bytes"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/semaconf/semaconf"
	"github.com/semaconf/semaconf/internal/port"
)

const (
	// Module is the path of this module, which scratch modules also use.
	Module = "github.com/semaconf/semaconf"

	// Templates is the folder of the template packages.
	Templates = port.Templates

	// Top is the template of the output's top folder.
	Top = Templates + "/sema"

	// PoolsAlone has the files that take the place of some of Top's, in a package that has only pools.
	PoolsAlone = Top + "/poolsalone"

	// Programs is the folder of the probe and the other programs.
	Programs = Templates + "/program"
)

// A File is one of the source files.
type File struct {
	Dir, Name  string          // Dir is relative to the module's root
	Constraint constraint.Expr // nil if it has none
	Body       []byte          // all that follows the build constraint

	head    func() *ast.File // as far as its imports
	imports func() []Import
	dirs    func() []string
	sum     func() string // of its tokens
}

// In returns the files in a folder, sorted by name.
func In(dir string) []File { return byDir()[dir] }

// C returns one of the templates of the folder for C projects.
func C(name string) []byte {
	return bytes.ReplaceAll(must(semaconf.Files.ReadFile("templates/c/"+name)), []byte("\r\n"), []byte("\n"))
}

// ProbeInC returns the names of those templates that the probe in C is compiled from.
func ProbeInC() []string { return []string{"probe.c", "sema.h", "sema_impl.c", "semaphores.h"} }

// Dirs returns every folder that has files, sorted.
func Dirs() []string { return slices.Sorted(maps.Keys(byDir())) }

var byDir = sync.OnceValue(func() map[string][]File {
	files := map[string][]File{}
	_ = fs.WalkDir(semaconf.Files, ".", func(name string, _ fs.DirEntry, _ error) error { // Nothing here returns an error.
		if ext := path.Ext(name); ext == ".go" || ext == ".s" {
			files[path.Dir(name)] = append(files[path.Dir(name)], NewFile(name, must(semaconf.Files.ReadFile(name))))
		}
		return nil
	})
	return files
})

// NewFile returns the File that has the given path and content.
func NewFile(name string, data []byte) File {
	// A checkout on Windows may have changed the line ends.
	f := File{Dir: path.Dir(name), Name: path.Base(name), Body: bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))}
	if first, rest, _ := bytes.Cut(f.Body, []byte("\n\n")); constraint.IsGoBuild(string(first)) {
		f.Constraint, f.Body = must(constraint.Parse(string(first))), rest
	}
	f.head = sync.OnceValue(func() *ast.File {
		if !f.IsGo() {
			return &ast.File{}
		}
		return must(parser.ParseFile(token.NewFileSet(), name, f.Body, parser.ImportsOnly|parser.ParseComments|parser.SkipObjectResolution))
	})
	f.imports = sync.OnceValue(func() (imports []Import) {
		for _, spec := range f.head().Imports {
			i := Import{Path: must(strconv.Unquote(spec.Path.Value))}
			if spec.Name != nil {
				i.Name = spec.Name.Name
			}
			imports = append(imports, i)
		}
		return imports
	})
	f.dirs = sync.OnceValue(func() []string { return Part{Imports: f.imports()}.Dirs() })
	f.sum = sync.OnceValue(func() string { return sumOf(f.tokens()) })
	return f
}

// must is for reading what was embedded, which only a bug can make fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Path returns the file's name, relative to the module's root.
func (f File) Path() string { return f.Dir + "/" + f.Name }

// Imports returns the folders of this module that f imports.
func (f File) Imports() []string { return f.dirs() }

// Package returns the name in a Go file's package clause.
func (f File) Package() string { return f.head().Name.Name }

// UsesCgo reports whether f imports "C".
func (f File) UsesCgo() bool { return slices.Contains(f.imports(), Import{Path: "C"}) }

// Matches reports whether a build for p with the given tags includes f.
func (f File) Matches(p port.Port, tags ...string) bool {
	// A name that ends in a GOOS is a constraint too. None ends in a GOARCH.
	stem := strings.TrimSuffix(strings.TrimSuffix(f.Name, path.Ext(f.Name)), "_test")
	if i := strings.LastIndex(stem, "_"); i > 0 && slices.Contains(port.KnownOS, stem[i+1:]) && !p.HasTag(stem[i+1:]) {
		return false
	}
	return f.Constraint == nil || f.Constraint.Eval(func(tag string) bool {
		return p.HasTag(tag) || slices.Contains(tags, tag)
	})
}

// IsTest reports whether f is a test.
func (f File) IsTest() bool { return strings.HasSuffix(f.Name, "_test.go") }

// IsGo reports whether f is Go rather than assembly.
func (f File) IsGo() bool { return strings.HasSuffix(f.Name, ".go") }

// Built returns the files that the go command would build for p and the tags, in
// the given folders and in all of this module that they import. It leaves out tests.
func Built(p port.Port, tags []string, dirs ...string) (files []File) {
	seen := map[string]bool{}
	for todo := slices.Clone(dirs); len(todo) > 0; todo = todo[1:] {
		if seen[todo[0]] {
			continue
		}
		seen[todo[0]] = true
		for _, f := range In(todo[0]) {
			if !f.IsTest() && f.Matches(p, tags...) {
				files, todo = append(files, f), append(todo, f.Imports()...)
			}
		}
	}
	return files
}
