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
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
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
			Tests:  true, Permits: rapid.SampledFrom([]config.Switch{"", config.On}).Draw(t, "permits"),
			Via:     rapid.SampledFrom([]string{"", port.Libc}).Draw(t, "via"),
			Interop: rapid.SampledFrom([]string{"", config.InteropDefault, config.InteropLibc}).Draw(t, "interop"),
		}
		for _, p := range rapid.SliceOfN(rapid.SampledFrom(s.Ports), 0, 30).Draw(t, "targets") {
			flags.Targets = append(flags.Targets, p.String())
		}
		err := s.SetFlags(flags)
		choices, planErr := config.Plan(s, &config.Lock{})
		layout := NewLayout(choices, s)
		files, renderErr := layout.Files(Place{"ipc", "example.com/ipc", "internal"})
		if err := errors.Join(err, planErr, renderErr); err != nil {
			t.Fatal(err)
		}
		for _, f := range files {
			if formatted, _ := format.Source(f.Data); strings.HasSuffix(f.Name, ".go") && !bytes.Equal(formatted, f.Data) {
				t.Fatalf("gofmt would change %s:\n%s", f.Name, cmp.Diff(f.Data, formatted))
			}
		}
		for _, p := range append(s.Ports, port.Port{OS: "linux", Arch: "sparc64"}) {
			for _, cgo := range []bool{false, true} {
				want := port.None
				if i := slices.IndexFunc(choices, func(c config.Choice) bool { return c.Port == p }); i >= 0 && (cgo || !choices[i].Cgo) {
					want = choices[i].Backend.Kind
				}
				names, kinds := selected(files, p, cgo)
				names = slices.DeleteFunc(names, isBelow)
				if !slices.Equal(kinds, []string{want}) || !slices.Equal(names, layout.Planned(p, cgo)) {
					t.Fatalf("%s with cgo=%t has the kinds %q in %q, want %s in %q", p, cgo, kinds, names, want, layout.Planned(p, cgo))
				}
			}
		}
	})
}

var declaredKind = regexp.MustCompile(`semKind += "(\w+)"`)

func selected(files []File, p port.Port, cgo bool, tags ...string) (names, kinds []string) {
	for _, f := range files {
		ctx := build.Context{GOOS: p.OS, GOARCH: p.Arch, CgoEnabled: cgo, Compiler: "gc", BuildTags: tags}
		ctx.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(f.Data)), nil }
		if match, _ := ctx.MatchFile("", path.Base(f.Name)); match {
			names = append(names, f.Name)
			if kind := declaredKind.FindSubmatch(f.Data); kind != nil {
				kinds = append(kinds, string(kind[1]))
			}
		}
	}
	slices.Sort(names)
	return names, kinds
}

func isBelow(name string) bool { return strings.Contains(name, "/") }

const userPath = "example.com/user/sema"

// render returns the source files for a plan, by name.
func render(t *testing.T, flags config.Flags) (Layout, map[string]File) {
	return renderWith(t, flags, &config.Lock{})
}

func renderWith(t *testing.T, flags config.Flags, lock *config.Lock) (Layout, map[string]File) {
	s, err := config.ParseSettings("", "")
	testenv.Must(t, errors.Join(err, s.SetFlags(flags)))
	choices, err := config.Plan(s, lock)
	testenv.Must(t, err)
	l := NewLayout(choices, s)
	files, err := l.Files(Place{"sema", userPath, "internal"})
	testenv.Must(t, err)
	byName := map[string]File{}
	for _, f := range files {
		if _, repeated := byName[f.Name]; repeated {
			t.Errorf("there are two files called %s", f.Name)
		}
		byName[f.Name] = f
	}
	delete(byName, TableName)
	return l, byName
}

// eachPlan renders plans for each kind of back end, with pools, Externals and tests.
func eachPlan(t *testing.T, test func(t *testing.T, l Layout, files map[string]File)) {
	for name, flags := range map[string]config.Flags{
		"no back end": {Targets: []string{"js"}},
		"no sets":     {Sets: config.Off},
		"linux":       {Targets: []string{"linux/amd64"}},
		"defaults":    {},
		"sysv":        {Prefer: []string{port.SysV}},
		"sysv libc":   {Prefer: []string{port.SysV}, Via: port.Libc},
		"unnamed":     {Prefer: []string{port.Unnamed}, Via: port.Libc},
		"named":       {Prefer: []string{port.Named}},
	} {
		t.Run(name, func(t *testing.T) {
			flags.Tests, flags.Permits, flags.Interop = true, config.On, config.InteropLibc
			l, files := render(t, flags)
			test(t, l, files)
		})
	}
}

// Each import is of the standard library or of the output, and each package below the top is imported.
func TestTheOutputIsWhatTheTopImports(t *testing.T) {
	eachPlan(t, func(t *testing.T, _ Layout, files map[string]File) {
		written, imported := map[string]bool{}, map[string]bool{".": true}
		for name, f := range files {
			if written[path.Dir(name)] = true; path.Ext(name) != ".go" {
				continue
			}
			parsed, err := parser.ParseFile(token.NewFileSet(), name, f.Data, parser.ImportsOnly)
			testenv.Must(t, err)
			for _, spec := range parsed.Imports {
				if dir, isOwn := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), userPath+"/"); isOwn {
					imported[dir] = true
				} else if strings.Contains(dir, ".") {
					t.Errorf("%s imports %s", name, dir)
				}
			}
		}
		if diff := cmp.Diff(imported, written); diff != "" {
			t.Errorf("the packages differ (-imported +written):\n%s", diff)
		}
	})
}

// A reviewer has to read all of the output, one file at a time.
func TestNoTemplateIsLong(t *testing.T) {
	const mostFiles, mostLines = 30, 400
	for _, dir := range source.Dirs() {
		if n := len(source.In(dir)); n > mostFiles {
			t.Errorf("%s has %d files, want at most %d", dir, n, mostFiles)
		}
		for _, f := range source.In(dir) {
			if lines := bytes.Count(f.Body, []byte("\n")); lines > mostLines && !f.IsTest() {
				t.Errorf("%s has %d lines, want at most %d", f.Path(), lines, mostLines)
			}
		}
	}
}

func TestOnlyTheTopKnowsThePlan(t *testing.T) {
	seen := map[string]File{}
	eachPlan(t, func(t *testing.T, _ Layout, files map[string]File) {
		for name, f := range files {
			if other, found := seen[name]; found && isBelow(name) && !bytes.Equal(other.Data, f.Data) {
				t.Errorf("%s depends on the plan:\n%.1000s", name, cmp.Diff(other.Data, f.Data))
			}
			seen[name] = f
		}
	})
}

func TestOnlyWhatTheTargetsBuildIsWritten(t *testing.T) {
	for name, c := range map[string]struct {
		flags    config.Flags
		unwanted string // matches no file's name or content
	}{
		"linux":   {config.Flags{Targets: []string{"linux/amd64"}}, `_windows\.go|_freebsd\.go|\.s$|internal/(sysv|posix|pool|external)|sema_(poll|fcntl)`},
		"windows": {config.Flags{Targets: []string{"windows"}}, `unix\.go|_linux\.go|internal/(futex|sysv|posix)`},
		"darwin":  {config.Flags{Targets: []string{"darwin"}}, `_(aix|openbsd|solaris)\.|internal/(futex|posix)`},
		"pools": {
			config.Flags{Targets: []string{"linux", "darwin", "windows"}, Sets: config.Off, Permits: config.On},
			`\.s$|go:linkname|internal/(set|futex|sysv|win32|waiter)\b|\ntype (Set|Semaphore|Config) struct \{\n\t(owner|impl|Len +int +//)`,
		},
	} {
		_, files := render(t, c.flags)
		unwanted := regexp.MustCompile(c.unwanted)
		for file, f := range files {
			if found := unwanted.FindString(file) + unwanted.FindString(string(f.Data)); found != "" {
				t.Errorf("the output for %s has %q in %s", name, found, file)
			}
		}
	}
}

func TestAddingAPortChangesFewFiles(t *testing.T) {
	three := []string{"linux", "darwin", "windows"}
	_, before := render(t, config.Flags{Targets: three})
	_, after := render(t, config.Flags{Targets: append(three, "freebsd/amd64")})
	var changed []string
	for name, f := range before {
		if !bytes.Equal(f.Data, after[name].Data) {
			changed = append(changed, name)
		}
	}
	if slices.Sort(changed); !slices.Equal(changed, []string{DefaultsName, implName, fallbackName}) {
		t.Errorf("these source files changed: %s", changed)
	}
}

// The go generate command fails if a file that it has listed is deleted.
func TestGoGenerateListsOnlyFilesThatStay(t *testing.T) {
	want := []string{"internal/base/base.go", "internal/base/errors.go", APIName, DefaultsName, fallbackName}
	eachPlan(t, func(t *testing.T, l Layout, files map[string]File) {
		for _, c := range l.choices {
			if names, _ := selected(slices.Collect(maps.Values(files)), c.Port, true, "generate", "race"); !slices.Equal(names, want) {
				t.Fatalf("on %s, the tag picks %s", c.Port, names)
			}
		}
	})
}

// The plan must be made and rendered without the code that builds programs.
func TestLayersRunOneWay(t *testing.T) {
	imports := testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "list", "-deps", "./internal/gen", "./internal/folder", "./internal/typecheck", "./internal/config")
	testenv.Contains(t, imports, "/internal/source\n")
	for _, above := range []string{"/internal/scratch\n", "/internal/kit\n"} {
		if strings.Contains(imports, above) {
			t.Errorf("the generator depends on %s", above)
		}
	}
}

// Gazelle, for one, does not know that solaris matches illumos too.
func TestConstraintsNameEachSystem(t *testing.T) {
	eachPlan(t, func(t *testing.T, l Layout, _ map[string]File) {
		for _, o := range l.top {
			for _, c := range l.choices {
				named := func(tag string) bool { return tag == c.Port.OS || tag == c.Port.Arch }
				if o.constraint != nil && o.constraint.Eval(named) != o.constraint.Eval(c.Port.HasTag) {
					t.Fatalf("on %s, the constraint of %s relies on a tag that is implied: %s", c.Port, o.name, o.constraint)
				}
			}
		}
	})
}

// Taking a template of the top folder apart, and putting it together again, loses nothing.
func TestTemplatesSurviveRendering(t *testing.T) {
	for _, f := range slices.Concat(source.In(source.Top), source.In(source.PoolsAlone)) {
		if diff := cmp.Diff(string(f.Body), string(f.Part().Render("sema", source.InPlace))); strings.HasPrefix(f.Name, "sema") && diff != "" {
			t.Errorf("%s differs (-template +rendered):\n%s", f.Path(), diff)
		}
	}
}

func TestPoolsAloneDeclareTheSame(t *testing.T) {
	code := func(f source.File) string {
		parsed, err := parser.ParseFile(token.NewFileSet(), f.Name, f.Body, parser.SkipObjectResolution)
		testenv.Must(t, err)
		var out strings.Builder
		testenv.Must(t, format.Node(&out, token.NewFileSet(), parsed))
		return out.String()
	}
	for _, name := range []string{APIName, DefaultsName} {
		isNamed := func(f source.File) bool { return f.Name == name }
		usual, alone := source.In(source.Top), source.In(source.PoolsAlone)
		if diff := cmp.Diff(code(usual[slices.IndexFunc(usual, isNamed)]), code(alone[slices.IndexFunc(alone, isNamed)])); diff != "" {
			t.Errorf("%s differs in more than comments (-usual +pools alone):\n%s", name, diff)
		}
	}
}

func TestTheTableIsReadThroughAConflict(t *testing.T) {
	l, files := render(t, config.Flags{})
	got := ReadTable(bytes.Replace(files[DefaultsName].Data, []byte("\t\t{\n"), []byte("<<<<<<< ours\n\t\t{\n=======\n>>>>>>> it's theirs\n"), 3))
	for _, c := range l.choices {
		if got[c.Port] != c.Backend {
			t.Errorf("%s has %s, want %s", c.Port, got[c.Port], c.Backend)
		}
	}
}
