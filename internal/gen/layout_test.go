package gen

import (
	"bytes"
	"errors"
	"flag"
	"go/build"
	"go/format"
	"go/parser"
	"go/token"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

// For any targets and preferences, Go's own rules pick exactly one back end on
// every port, and it is the planned one whether cgo is on or off. The files are
// also as gofmt would leave them.
func TestExactlyOneBackend(t *testing.T) {
	testenv.Must(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "20"), flag.Set("rapid.nofailfile", "true")))
	rapid.Check(t, func(t *rapid.T) {
		s, _ := config.ParseSettings("", "")
		flags := config.Flags{
			Prefer: rapid.SliceOfN(rapid.SampledFrom(port.Kinds), 0, 2).Draw(t, "prefer"),
			Tests:  true, Permits: rapid.Bool().Draw(t, "permits"),
			Via: rapid.SampledFrom([]string{"", port.Libc}).Draw(t, "via"),
		}
		for _, p := range rapid.SliceOfN(rapid.SampledFrom(s.Ports), 0, 30).Draw(t, "targets") {
			flags.Targets = append(flags.Targets, p.String())
		}
		err := s.SetFlags(flags)
		choices, planErr := config.Plan(s, &config.Lock{})
		layout := NewLayout(choices, s)
		files, renderErr := layout.Files("ipc")
		if err := errors.Join(err, planErr, renderErr); err != nil {
			t.Fatal(err)
		}
		for _, f := range files {
			if formatted, _ := format.Source(f.Data); strings.HasSuffix(f.Name, ".go") && !bytes.Equal(formatted, f.Data) {
				t.Fatalf("gofmt would change %s:\n%s", f.Name, Change{Name: f.Name, Old: f.Data, New: formatted}.Diff())
			}
		}
		for _, p := range append(s.Ports, port.Port{OS: "linux", Arch: "sparc64"}) {
			for _, cgo := range []bool{false, true} {
				want := port.None
				if i := slices.IndexFunc(choices, func(c config.Choice) bool { return c.Port == p }); i >= 0 && (cgo || !choices[i].Cgo) {
					want = choices[i].Backend.Kind
				}
				names, kinds := selected(files, p, cgo)
				if !slices.Equal(kinds, []string{want}) || !slices.Equal(names, layout.Planned(p, cgo)) {
					t.Fatalf("%s with cgo=%t has the kinds %q in %q, want %s in %q", p, cgo, kinds, names, want, layout.Planned(p, cgo))
				}
			}
		}
	})
}

var declaredKind = regexp.MustCompile(`backendKind += "(\w+)"`)

func selected(files []File, p port.Port, cgo bool) (names, kinds []string) {
	for _, f := range files {
		ctx := build.Context{GOOS: p.OS, GOARCH: p.Arch, CgoEnabled: cgo, Compiler: "gc"}
		ctx.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(f.Data)), nil }
		if match, _ := ctx.MatchFile("", f.Name); match {
			names = append(names, f.Name)
			if kind := declaredKind.FindSubmatch(f.Data); kind != nil {
				kinds = append(kinds, string(kind[1]))
			}
		}
	}
	slices.Sort(names)
	return names, kinds
}

func TestOnlyTheStandardLibraryIsImported(t *testing.T) {
	for _, f := range scratch.Sources(scratch.SemaDir) {
		if outputName(f) == "" || !f.IsGo() {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), f.Name, f.Body, parser.ImportsOnly)
		testenv.Must(t, err)
		for _, spec := range parsed.Imports {
			if strings.Contains(spec.Path.Value, ".") {
				t.Errorf("%s imports %s", f.Name, spec.Path.Value)
			}
		}
	}
}

// A reviewer has to read all of the output, so it must not grow unnoticed.
func TestOutputStaysSmall(t *testing.T) {
	for target, most := range map[string]int{"js": 7, "linux": 7, "all": 30} {
		s, err := config.ParseSettings("", "")
		testenv.Must(t, errors.Join(err, s.SetFlags(config.Flags{Targets: []string{target}})))
		choices, err := config.Plan(s, &config.Lock{})
		testenv.Must(t, err)
		var names []string
		for _, u := range NewLayout(choices, s).units {
			names = append(names, u.name)
		}
		if len(names) > most {
			t.Errorf("--target %s gives %d files, want at most %d: %s", target, len(names), most, names)
		}
		testenv.Contains(t, strings.Join(names, " "), "sema.go", "sema_impl.go", "sema_defaults.go", "sema_impl_none.go")
	}
}
