package templates

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

// A method that is misspelt, or whose file is left out, still builds: the default takes its place.
func TestDefaultsAreHidden(t *testing.T) {
	const (
		notOnLinux = " AddUser ExcludeUsers DropUser"
		unix       = "Identify Delete"
		noMark     = " openFolder lockName unlockName isNameShared pathOf checkFileSystem"
	)
	for _, c := range []struct {
		pkg, outer string
		systems    string
		kept       string // the defaults that are right for those systems
	}{
		{"file", "System", "linux android", unix},
		{"file", "System", "darwin freebsd ios", unix + notOnLinux},
		{"file", "System", "aix dragonfly illumos netbsd openbsd solaris", unix + notOnLinux},
		{"file", "System", "windows", "openOrReuse Close User Owner FileID" + notOnLinux},
		{"pool", "system", "linux android", ""},
		{"pool", "system", "aix darwin dragonfly freebsd illumos ios netbsd openbsd solaris", noMark},
		{"pool", "system", "windows", "raised exec" + noMark},
		{"sys/libc", "Calls", "aix darwin illumos ios openbsd solaris", ""},
	} {
		for goos := range strings.FieldsSeq(c.systems) {
			methods := methodsByType(t, c.pkg, port.Port{OS: goos, Arch: "amd64"})
			if len(methods["defaults"]) == 0 {
				t.Errorf("%s has no defaults on %s", c.pkg, goos)
			}
			for _, name := range methods["defaults"] {
				if hidden, want := slices.Contains(methods[c.outer], name), !slices.Contains(strings.Fields(c.kept), name); hidden != want {
					t.Errorf("on %s, that %s's %s has its own %s is %t, want %t", goos, c.pkg, c.outer, name, hidden, want)
				}
			}
		}
	}
}

// methodsByType returns the names of the methods that a package declares for a port.
func methodsByType(t *testing.T, pkg string, p port.Port) map[string][]string {
	methods := map[string][]string{}
	for _, f := range source.In(source.Templates + "/" + pkg) {
		if !f.IsGo() || f.IsTest() || !f.Matches(p) {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), f.Name, f.Body, parser.SkipObjectResolution)
		testenv.Must(t, err)
		for _, decl := range parsed.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv != nil {
				receiver := types.ExprString(fn.Recv.List[0].Type)
				methods[receiver] = append(methods[receiver], fn.Name.Name)
			}
		}
	}
	return methods
}
