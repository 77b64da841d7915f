//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/internal/text"
)

// These tests run the command in this process, which is enough for flags, messages and
// files. They change its folder, so none is parallel. Those that need a process of
// its own, a probe or a built program are in test/e2e.

// A command may start its own program again, and here that is the test.
func TestMain(m *testing.M) {
	serve(os.Args[1:])
	m.Run()
}

const quickly = "generate --no-probe"

var host = port.Host().String()

// A project is a user's module, called "user", with an empty package "sema" in Dir.
type project struct {
	T    *testing.T
	Dir  string
	root string
}

func newProject(t *testing.T) project { return projectIn(t, t.TempDir()) }

func projectIn(t *testing.T, root string) project {
	testenv.WriteModule(t, root)
	t.Setenv("SEMACONF_CACHE", t.TempDir())
	for _, name := range []string{"CC", "GOWORK"} {
		t.Setenv(name, "")
	}
	t.Setenv("GOPROXY", "off")

	// Advice says plain "semaconf" only if PATH leads to the running program.
	bin := t.TempDir()
	self, err := os.Executable()
	testenv.Must(t, errors.Join(err, os.Symlink(self, filepath.Join(bin, "semaconf"))))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	return project{T: t, Dir: filepath.Join(root, "sema"), root: root}
}

// semaconf runs the command in p.Dir, with arguments split at spaces.
func (p project) semaconf(status int, args string) testenv.Outcome {
	p.T.Helper()
	p.T.Chdir(p.Dir)
	var stdout, stderr strings.Builder
	got := run(p.T.Context(), strings.Fields(args), &text.Console{Out: &stdout, Err: &stderr, Width: text.Screen})
	if got != status {
		p.T.Fatalf("semaconf %s: exit status %d, want %d\n%s%s", args, got, status, &stdout, &stderr)
	}
	return testenv.Outcome{Stdout: stdout.String(), Stderr: stderr.String(), Status: got}
}

// atRoot returns p with its Dir at the module's root.
func (p project) atRoot() project {
	p.Dir = p.root
	return p
}

func (p project) write(name, content string) { testenv.Write(p.T, filepath.Join(p.Dir, name), content) }

func (p project) read(name string) string { return testenv.Read(p.T, filepath.Join(p.Dir, name)) }

// files returns the content of every file in and below the package's folder.
func (p project) files() map[string]string { return testenv.Files(p.T, p.Dir) }

func (p project) wantFiles(want map[string]string) {
	p.T.Helper()
	testenv.WantFiles(p.T, p.Dir, want)
}

// row returns "KIND VIA EVIDENCE" from the table.
func (p project) row(target string) string {
	return testenv.Row(p.T, p.semaconf(0, "table --format json").Stdout, target)
}

func (p project) wantRow(target, want string) {
	p.T.Helper()
	if got := p.row(target); got != want {
		p.T.Errorf("the table has %q for %s, want %q", got, target, want)
	}
}

func TestMisuse(t *testing.T) {
	p := newProject(t)
	for args, says := range map[string]string{
		"genrate":                              "generate",
		"generate extra":                       "extra",
		"generate --nope":                      "semaconf generate --help",
		"generate --target linx --prefer sisv": `did you mean "linux"?` + "\n" + `--prefer: unknown kind "sisv"; did you mean "sysv"?`,
		"generate --target ,":                  "empty",
		"generate --via glibc":                 `did you mean "libc"?`,
		"generate --no-probe --package other":  "are package sema",
		"generate --no-probe --package a;b":    "not a valid Go package name",
		"generate --out doc.go":                "doc.go",
		"check --out missing":                  "missing",
		"probe --timeout -1s":                  "negative",
		"probe --exec 'open":                   "unterminated",
		"table --format yaml":                  "json",
		"inspect":                              "at least one",
		"remove":                               "at least one",
		"init a b":                             "at most 1",
		"probe --json --format sh":             "different things",
		"explain":                              "one target",
		"kit --target linux -o kit":            "13 ports",
		"kit --target js/wasm -o kit":          "nothing to probe",
		"import":                               "at least one",
		"doctor --need -1":                     "negative",
		"doctor --kind win32":                  "no win32 semaphores",
		"bench --procs 1":                      "--procs",
	} {
		if o := p.semaconf(2, args); o.Stdout != "" || !strings.Contains(o.Stderr, says) {
			t.Errorf("semaconf %s printed %q and %q, want only an error with %q", args, o.Stdout, o.Stderr, says)
		}
	}
	p.wantFiles(map[string]string{"doc.go": "package sema\n"})
	for _, command := range strings.Fields("init generate check probe table explain kit import doctor bench inspect remove version") {
		testenv.Contains(t, p.semaconf(0, command+" --help").Stdout, "Examples:\n  semaconf "+command)
	}
}

func TestHelpIsNarrow(t *testing.T) {
	p := newProject(t)
	for command := range strings.FieldsSeq("help init generate check probe table explain kit import doctor bench inspect remove") {
		testenv.WantNarrow(t, p.semaconf(0, command+" --help").Stdout)
	}
	testenv.WantNarrow(t, p.semaconf(0, "--help").Stdout+p.semaconf(0, "init . --no-probe").Stdout)
}

func TestTimeoutHasOneDefault(t *testing.T) {
	if help := newProject(t).semaconf(0, "probe --help").Stdout; strings.Contains(help, "(default 0s)") || !strings.Contains(help, "10s") {
		t.Errorf("the help is:\n%s", help)
	}
}

func TestValuesAreCompleted(t *testing.T) {
	p := newProject(t)
	for typed, want := range map[string]string{
		"generate --target aix,dar": "aix,darwin/arm64\n",
		"kit --target open":         "openbsd/amd64\n",
		"explain ill":               "illumos/amd64\n",
		"init --prefer s":           "sysv\n",
		"generate --require n":      "named\n",
		"table --format m":          "markdown\n",
		"bench --format b":          "benchstat\n",
	} {
		testenv.Contains(t, p.semaconf(0, "__complete "+typed).Stdout, want)
	}
}

func TestSuggestionsAreForSlips(t *testing.T) {
	p := newProject(t)
	for _, target := range []string{"cygwin", "hurd", "linux/m68k"} {
		if said := p.semaconf(2, "table --target "+target).Stderr; strings.Contains(said, "did you mean") {
			t.Errorf("of %s it says: %s", target, said)
		}
	}
	testenv.Contains(t, p.semaconf(2, "table --target linux/amd46").Stderr, `did you mean "linux/amd64"?`)
}

func TestDoctorOnAPortWithNoKind(t *testing.T) {
	p := newProject(t)
	p.write("platforms.yaml", "platforms: {linux: {prefer: none}}")
	testenv.Contains(t, p.semaconf(2, "doctor").Stderr, "no kind of semaphore is planned for "+host)
}
