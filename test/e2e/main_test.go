//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

// sharedEnv names a folder of programs that the tests build once,
// and that isolated tests inherit.
const sharedEnv = "SEMACONF_TEST_SHARED"

var host = port.Host().String()

func TestMain(m *testing.M) {
	if os.Getenv(sharedEnv) == "" {
		dir, err := os.MkdirTemp("", "semaconf-e2e-")
		if err != nil {
			panic(err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if out, err := exec.Command("go", "build", "-o", filepath.Join(dir, "bin", "semaconf"), "../../cmd/semaconf").CombinedOutput(); err != nil {
			panic(fmt.Sprint(err, string(out)))
		}
		for name, value := range map[string]string{
			sharedEnv: dir, "SEMACONF_CACHE": dir, "PATH": filepath.Join(dir, "bin") + ":" + os.Getenv("PATH"), "GOPROXY": "off", "CC": "", "GOWORK": "",
		} {
			_ = os.Setenv(name, value)
		}
	}
	m.Run()
}

// A project is a user's module, called "user", with an empty package "sema".
// Its Shell runs in that package's folder.
type project struct {
	testenv.Shell
	root    string
	command string // the semaconf to run, if not the one on PATH
}

func newProject(t testing.TB) project { return projectIn(t, t.TempDir()) }

func projectIn(t testing.TB, root string) project {
	testenv.Write(t, filepath.Join(root, "go.mod"), "module user\n\ngo 1.26.0\n")
	testenv.Write(t, filepath.Join(root, "sema", "doc.go"), "package sema\n")
	return project{Shell: testenv.Shell{T: t, Dir: filepath.Join(root, "sema")}, root: root}
}

func (p project) with(env ...string) project { return project{p.With(env...), p.root, p.command} }

func (p project) write(name, content string) { testenv.Write(p.T, filepath.Join(p.Dir, name), content) }

func (p project) read(name string) string { return testenv.Read(p.T, filepath.Join(p.Dir, name)) }

// semaconf runs the command with arguments split at spaces.
func (p project) semaconf(status int, args string) testenv.Outcome {
	p.T.Helper()
	command := p.command
	if command == "" {
		command = "semaconf"
	}
	return p.Want(status, append([]string{command}, strings.Fields(args)...)...)
}

// files returns the content of every file in the package's folder.
func (p project) files() map[string]string {
	files := map[string]string{}
	entries, err := os.ReadDir(p.Dir)
	testenv.Must(p.T, err)
	for _, entry := range entries {
		if entry.Type()&fs.ModeType == 0 {
			files[entry.Name()] = p.read(entry.Name())
		}
	}
	return files
}

func (p project) wantFiles(want map[string]string) {
	p.T.Helper()
	if diff := cmp.Diff(want, p.files()); diff != "" {
		p.T.Errorf("files differ (-want +got):\n%.3000s", diff)
	}
}

// row returns "KIND VIA EVIDENCE" from the table.
func (p project) row(target string) string {
	var table struct {
		Platforms []struct{ Target, Kind, Via, Evidence string }
	}
	testenv.Must(p.T, json.Unmarshal([]byte(p.semaconf(0, "table --format json").Stdout), &table))
	for _, row := range table.Platforms {
		if row.Target == target {
			return row.Kind + " " + row.Via + " " + row.Evidence
		}
	}
	return "not listed"
}

func (p project) wantRow(target, want string) {
	p.T.Helper()
	if got := p.row(target); got != want {
		p.T.Errorf("the table has %q for %s, want %q", got, target, want)
	}
}

// probed holds results by "KIND/VIA".
type probed map[string]probe.Result

func decode(t testing.TB, output string) probed {
	t.Helper()
	all, err := probe.Decode(output)
	testenv.Must(t, err)
	byBackend := probed{}
	for _, r := range all {
		byBackend[r.Kind+"/"+r.Via] = r
	}
	return byBackend
}

func (p project) probe(args ...string) probed {
	p.T.Helper()
	return decode(p.T, p.Try(append([]string{"semaconf", "probe", "--json"}, args...)...).Stdout)
}

// want checks the "VERDICT STEP ERRNO" of each back end whose name starts with match
// or has it as its route, and that what it says has all of says. Every other must work.
func (all probed) want(t testing.TB, match, verdict string, says ...string) {
	t.Helper()
	for name, r := range all {
		got := strings.TrimSpace(fmt.Sprint(r.Verdict, " ", r.Step, " ", r.Errno))
		if !strings.HasPrefix(name, match) && !strings.HasSuffix(name, "/"+match) {
			if r.Verdict != probe.Works {
				t.Errorf("%s: %s, want works: %s", name, got, r.Detail)
			}
			continue
		}
		if got != verdict || (r.Remedy == "") != (r.Verdict == probe.Works) {
			t.Errorf("%s: %s, want %s: %s; remedy %q", name, got, verdict, r.Detail, r.Remedy)
		}
		testenv.Contains(t, r.Detail+"\n"+r.Remedy, says...)
	}
}

// backendFlags makes generate choose each of the five Linux back ends.
var backendFlags = map[string]string{
	"unnamed futex": "",
	"unnamed libc":  "--via libc",
	"sysv syscall":  "--require sysv",
	"sysv libc":     "--require sysv --via libc",
	"named libc":    "--require named",
}

// buildSemtool builds testdata/semtool on the package that p has generated.
func (p project) buildSemtool(path string) string {
	testenv.Write(p.T, filepath.Join(p.root, "main.go"), testenv.Read(p.T, "testdata/semtool/main.go"))
	p.Run("go", "build", "-o", path, "..")
	return path
}

// semtool returns testdata/semtool for a back end, built with env.
func semtool(t *testing.T, backend string, env ...string) string {
	t.Helper()
	if strings.HasSuffix(backend, "libc") {
		testenv.Need(t, "gcc")
	}
	root := filepath.Join(os.Getenv(sharedEnv), strings.Join(append(strings.Fields(backend), env...), "-"))
	testenv.Must(t, os.MkdirAll(root, 0o777))
	unlock, err := scratch.LockFolder(t.Context(), root)
	testenv.Must(t, err)
	defer unlock()
	path := filepath.Join(root, "semtool")
	if _, err := os.Stat(path); err != nil {
		p := projectIn(t, root)
		p.semaconf(0, "generate --no-probe --target linux "+backendFlags[backend])
		p.with(env...).buildSemtool(path)
	}
	return path
}
