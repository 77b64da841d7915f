package scratch

import (
	"bytes"
	"go/build/constraint"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/semaconf/semaconf"
	"github.com/semaconf/semaconf/internal/port"
)

// ModulePath is the path of this module, which scratch modules also use.
const ModulePath = "github.com/semaconf/semaconf"

// The template packages.
const (
	SemaDir     = "templates/internal/sema"
	ProbeDir    = "templates/internal/probe"
	WorkloadDir = "templates/internal/workload"
	OperatorDir = "templates/internal/operator"
)

// A Source is one of the source files that semaconf carries.
type Source struct {
	Name string
	Body []byte // all that follows the build constraint

	Constraint constraint.Expr // nil if it has none
	sum        func() string   // of its tokens
}

// Sources returns the embedded files in a folder, sorted by name.
func Sources(dir string) []Source { return sources()[dir] }

var sources = sync.OnceValue(func() map[string][]Source {
	byDir := map[string][]Source{}
	for _, name := range append(must(fs.Glob(semaconf.Files, "internal/*/*.*")), must(fs.Glob(semaconf.Files, "templates/internal/*/*.*"))...) {
		byDir[path.Dir(name)] = append(byDir[path.Dir(name)], newSource(path.Base(name), must(semaconf.Files.ReadFile(name))))
	}
	return byDir
})

func newSource(name string, data []byte) Source {
	// A checkout on Windows may have changed the line ends.
	f := Source{Name: name, Body: bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))}
	if first, rest, _ := bytes.Cut(f.Body, []byte("\n\n")); constraint.IsGoBuild(string(first)) {
		f.Constraint, f.Body = must(constraint.Parse(string(first))), rest
	}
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

// Matches reports whether a build for p with the given tags includes f.
func (f Source) Matches(p port.Port, tags ...string) bool {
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
func (f Source) IsTest() bool { return strings.HasSuffix(f.Name, "_test.go") }

// IsGo reports whether f is Go rather than assembly.
func (f Source) IsGo() bool { return strings.HasSuffix(f.Name, ".go") }

// Tags returns the build tags that pick the templates for a back end.
func Tags(b port.Backend, link []string, permits bool) []string {
	tags := append(b.Tags(link...), "cgo")
	if permits {
		tags = append(tags, "sema_permits")
	}
	return tags
}
