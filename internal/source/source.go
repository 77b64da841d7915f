// Package source picks and adapts the template files for a back end on a port.
//
// The templates' own build constraints decide: a file is picked if the go
// command would build it in place, given the back end's selector tags.
package source

import (
	"bytes"
	"go/build/constraint"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/semaconf/semaconf"
	"github.com/semaconf/semaconf/internal/port"
)

// Module is the path of this module, which scratch modules also use.
const Module = "github.com/semaconf/semaconf"

// The template packages.
const (
	Sema     = "templates/internal/sema"
	Probe    = "templates/internal/probe"
	Workload = "templates/internal/workload"
)

// A File is one source file.
type File struct {
	Name string
	Body []byte // all that follows the build constraint

	constraint constraint.Expr // nil if it has none
}

var (
	loadedMu sync.Mutex
	loaded   = map[string][]File{}
)

// Dir returns the embedded files in a folder, sorted by name.
func Dir(dir string) []File {
	loadedMu.Lock()
	defer loadedMu.Unlock()
	if loaded[dir] != nil {
		return loaded[dir]
	}
	for _, entry := range must(fs.ReadDir(semaconf.Files, dir)) {
		if entry.IsDir() {
			continue
		}
		// A checkout on Windows may have changed the line ends.
		data := bytes.ReplaceAll(must(semaconf.Files.ReadFile(path.Join(dir, entry.Name()))), []byte("\r\n"), []byte("\n"))
		f := File{Name: entry.Name(), Body: data}
		if first, rest, _ := bytes.Cut(data, []byte("\n\n")); constraint.IsGoBuild(string(first)) {
			f.constraint, f.Body = must(constraint.Parse(string(first))), rest
		}
		loaded[dir] = append(loaded[dir], f)
	}
	return loaded[dir]
}

// must is for reading what was embedded, which only a bug can make fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Tags returns the selector tags that build b in place with the given link flags.
func Tags(b port.Backend, link []string) []string {
	tags := []string{"sema_" + b.Kind}
	if b.Via == port.Libc {
		tags = append(tags, "sema_libc")
	}
	for _, flag := range link {
		tags = append(tags, "sema_"+strings.TrimPrefix(strings.TrimPrefix(flag, "-l"), "-"))
	}
	return tags
}

// Matches reports whether a build for p with the given tags includes f.
func (f File) Matches(p port.Port, tags ...string) bool {
	// A name that ends in a GOOS is a constraint too. None ends in a GOARCH.
	stem := strings.TrimSuffix(strings.TrimSuffix(f.Name, path.Ext(f.Name)), "_test")
	if i := strings.LastIndex(stem, "_"); i > 0 && slices.Contains(port.KnownOS, stem[i+1:]) && !p.HasTag(stem[i+1:]) {
		return false
	}
	return f.constraint == nil || f.constraint.Eval(func(tag string) bool {
		return p.HasTag(tag) || slices.Contains(tags, tag)
	})
}

// IsTest reports whether f is a test.
func (f File) IsTest() bool { return strings.HasSuffix(f.Name, "_test.go") }

// IsGo reports whether f is Go rather than assembly.
func (f File) IsGo() bool { return strings.HasSuffix(f.Name, ".go") }

var packageClause = regexp.MustCompile(`(?m)^package sema$`)

// InPackage returns the body of a file of package sema under another package name.
func (f File) InPackage(name string) []byte {
	return packageClause.ReplaceAllLiteral(f.Body, []byte("package "+name))
}
