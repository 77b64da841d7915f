package render

import (
	"bytes"
	"errors"
	"flag"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/semaconf/semaconf/internal/lock"
	"github.com/semaconf/semaconf/internal/plan"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/rig"
	"github.com/semaconf/semaconf/internal/settings"
	"github.com/semaconf/semaconf/internal/source"
)

// For any targets and preferences, Go's own rules pick exactly one back end on
// every port, and it is the planned one whether cgo is on or off.
func TestExactlyOneBackend(t *testing.T) {
	rig.Must(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "20"), flag.Set("rapid.nofailfile", "true")))
	rapid.Check(t, func(t *rapid.T) {
		s, _ := settings.Parse("", "")
		flags := settings.Flags{
			Prefer: rapid.SliceOfN(rapid.SampledFrom(port.Kinds), 0, 2).Draw(t, "prefer"),
			Via:    rapid.SampledFrom([]string{"", port.Libc}).Draw(t, "via"),
		}
		for _, p := range rapid.SliceOfN(rapid.SampledFrom(s.Ports), 0, 30).Draw(t, "targets") {
			flags.Targets = append(flags.Targets, p.String())
		}
		err := s.SetFlags(flags)
		choices, planErr := plan.Make(s, &lock.Lock{})
		layout := NewLayout(choices, true)
		files, renderErr := layout.Files("ipc")
		if err := errors.Join(err, planErr, renderErr); err != nil {
			t.Fatal(err)
		}
		for _, p := range append(s.Ports, port.Port{OS: "linux", Arch: "sparc64"}) {
			for _, cgo := range []bool{false, true} {
				want := port.None
				if i := slices.IndexFunc(choices, func(c plan.Choice) bool { return c.Port == p }); i >= 0 && (cgo || !choices[i].Cgo) {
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
	for _, f := range source.Dir(source.Sema) {
		if (Layout{tests: true}).name(f) == "" || !f.IsGo() {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), f.Name, f.Body, parser.ImportsOnly)
		rig.Must(t, err)
		for _, spec := range parsed.Imports {
			if strings.Contains(spec.Path.Value, ".") {
				t.Errorf("%s imports %s", f.Name, spec.Path.Value)
			}
		}
	}
}
