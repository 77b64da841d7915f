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
			Via:     rapid.SampledFrom([]string{"", port.Libc}).Draw(t, "via"),
			Interop: rapid.SampledFrom([]string{"", config.InteropDefault, config.InteropLibc}).Draw(t, "interop"),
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

func selected(files []File, p port.Port, cgo bool, tags ...string) (names, kinds []string) {
	for _, f := range files {
		ctx := build.Context{GOOS: p.OS, GOARCH: p.Arch, CgoEnabled: cgo, Compiler: "gc", BuildTags: tags}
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

// eachPlan renders plans for each kind of back end, with pools, Externals and tests.
func eachPlan(t *testing.T, test func(t *testing.T, l Layout, files []File)) {
	for name, flags := range map[string]config.Flags{
		"no back end": {Targets: []string{"js"}},
		"linux":       {Targets: []string{"linux/amd64"}},
		"defaults":    {},
		"sysv":        {Prefer: []string{port.SysV}},
		"sysv libc":   {Prefer: []string{port.SysV}, Via: port.Libc},
		"unnamed":     {Prefer: []string{port.Unnamed}, Via: port.Libc},
		"named":       {Prefer: []string{port.Named}},
	} {
		t.Run(name, func(t *testing.T) {
			flags.Tests, flags.Permits, flags.Interop = true, true, config.InteropLibc
			s, err := config.ParseSettings("", "")
			testenv.Must(t, errors.Join(err, s.SetFlags(flags)))
			choices, err := config.Plan(s, &config.Lock{})
			testenv.Must(t, err)
			l := NewLayout(choices, s)
			files, err := l.Files("sema")
			testenv.Must(t, err)
			test(t, l, slices.DeleteFunc(files, func(f File) bool { return f.Name == TableName }))
		})
	}
}

// A reviewer has to read all of the output, one file at a time.
func TestNoFileIsLong(t *testing.T) {
	const most = 600
	check := func(t *testing.T, name string, data []byte) {
		if lines := bytes.Count(data, []byte("\n")); lines > most && !strings.HasSuffix(name, "_test.go") {
			t.Errorf("%s has %d lines, want at most %d", name, lines, most)
		}
	}
	eachPlan(t, func(t *testing.T, _ Layout, files []File) {
		for _, f := range files {
			check(t, f.Name, f.Data)
		}
	})
	for _, f := range scratch.Sources(scratch.SemaDir) { // Some are written only once a probe has passed.
		if name := outputName(f); name != "" {
			check(t, name, f.Body)
		}
	}
}

var header = regexp.MustCompile(`^// Code generated .*\n\n(//go:build .*\n\n)?`)

func TestEachFileIsOneTemplate(t *testing.T) {
	eachPlan(t, func(t *testing.T, l Layout, files []File) {
		templates := map[string]scratch.Source{implName: noBackend}
		for _, f := range scratch.Sources(scratch.SemaDir) {
			if f.Name == firstBackend(l.choices).Template() {
				templates[implName] = f
			} else {
				templates[outputName(f)] = f
			}
		}
		var names []string
		for _, f := range files {
			names = append(names, f.Name)
			got, want := header.ReplaceAll(f.Data, nil), templates[f.Name].Body
			if templates[f.Name].Name == defaultsTemplate {
				got = regexp.MustCompile(`(?s)\[\]Platform\{\n.*\n\t\}`).ReplaceAll(got, []byte("[]Platform{}"))
			}
			got = regexp.MustCompile(`(?s)\[\]externalRefusal\{\n.*\n\t\}`).ReplaceAll(got, []byte("[]externalRefusal{}"))
			if !bytes.Equal(got, want) {
				t.Errorf("%s is not its template:\n%.1000s", f.Name, Change{Name: f.Name, Old: append([]byte{}, want...), New: got}.Diff())
			}
			delete(templates, f.Name) // A second file of this name then fails.
		}
		testenv.Contains(t, strings.Join(names, " "), "sema.go", "sema_impl.go", "sema_defaults.go", "sema_impl_none.go", "sema_pool.go")
	})
}

// The go generate command fails if a file that it has listed is deleted.
func TestGoGenerateListsOnlyFilesThatStay(t *testing.T) {
	eachPlan(t, func(t *testing.T, l Layout, files []File) {
		for _, c := range l.choices {
			for _, tags := range [][]string{{"generate"}, {"generate", "race"}} {
				if names, _ := selected(files, c.Port, true, tags...); !slices.Equal(names, []string{"sema.go", "sema_defaults.go", "sema_impl_none.go"}) {
					t.Fatalf("on %s, the tags %s pick %s", c.Port, tags, names)
				}
			}
		}
	})
}

func TestOutputNames(t *testing.T) {
	for template, want := range map[string]string{
		"sema.go":                   "sema.go",
		"defaults.go":               "sema_defaults.go",
		"pool.go":                   "sema_pool.go",
		"pool_lock_windows.go":      "sema_pool_lock_windows.go",
		"external_linux.go":         "sema_external_linux.go",
		"file_linux.go":             "sema_impl_file_linux.go",
		"libc_darwin.s":             "sema_impl_libc_darwin.s",
		"conformance_linux_test.go": "sema_conformance_linux_test.go",
		"harness.go":                "sema_conformance_harness_test.go",
		"harness_futex.go":          "",
		"operator.go":               "",
		"operator_pool.go":          "",
		"doc.go":                    "",
		"pool_test.go":              "",
	} {
		if got := outputName(scratch.Source{Name: template}); got != want {
			t.Errorf("%s becomes %q, want %q", template, got, want)
		}
	}
}
