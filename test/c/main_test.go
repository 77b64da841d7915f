//go:build linux

package c

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

var (
	host    = port.Host().String()
	example = filepath.Join(testenv.Root(), "examples", "c")
)

func TestMain(m *testing.M) { testenv.RunWithSemaconf(m, "c") }

// A project is a C project's folder, with no Go module, and no Go on PATH.
type project struct{ testenv.Shell }

func newProject(t testing.TB) project {
	p := project{testenv.Shell{T: t, Dir: filepath.Join(t.TempDir(), "project")}}
	testenv.Must(t, os.Mkdir(p.Dir, 0o777))
	return p.with(pathWithout("go"), "CC=cc", "CPPFLAGS=", "CFLAGS=", "LDFLAGS=", "LIBS=", "MAKEFLAGS=")
}

// probing runs body in isolation, which also shows that no probe leaves anything.
func probing(t *testing.T, body func(t *testing.T, p project)) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Need(t, "gcc")
		body(t, newProject(t))
	})
}

// pathWithout returns a PATH that lacks the folders of some programs, unless the system's own tools are there too.
func pathWithout(programs ...string) string {
	var kept []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		has := func(program string) bool {
			_, err := os.Stat(filepath.Join(dir, program))
			return err == nil
		}
		if has("sh") || !slices.ContainsFunc(programs, has) {
			kept = append(kept, dir)
		}
	}
	return "PATH=" + strings.Join(kept, ":")
}

func (p project) with(env ...string) project { return project{p.With(env...)} }

func (p project) withGo() project { return p.with("PATH=" + os.Getenv("PATH")) }

func (p project) path(name string) string { return filepath.Join(p.Dir, name) }

func (p project) write(name, content string) string { return testenv.Write(p.T, p.path(name), content) }

func (p project) read(name string) string { return testenv.Read(p.T, p.path(name)) }

func (p project) files() map[string]string { return testenv.Files(p.T, p.Dir) }

// copyFolder gives the project the example's committed folder, under a name.
func (p project) copyFolder(name string) {
	testenv.Must(p.T, os.CopyFS(p.path(name), os.DirFS(filepath.Join(example, "semaphores"))))
}

// semaconf runs the command with arguments split at spaces.
func (p project) semaconf(status int, args string) testenv.Outcome {
	p.T.Helper()
	return p.Want(status, append([]string{"semaconf"}, strings.Fields(args)...)...)
}

// noAnswer runs a command that must print no choice, and returns its complaint.
func (p project) noAnswer(status int, args string) string {
	p.T.Helper()
	o := p.semaconf(status, args)
	if o.Stdout != "" {
		p.T.Errorf("semaconf %s printed %q without an answer", args, o.Stdout)
	}
	return oneLine(o.Stderr)
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

const (
	useUnnamed = "\n#define USE_UNNAMED_POSIX_SEMAPHORES 1\n"
	useNamed   = "\n#define USE_NAMED_POSIX_SEMAPHORES 1\n"
	useSysV    = "\n#define USE_SYSV_SEMAPHORES 1\n"
)
