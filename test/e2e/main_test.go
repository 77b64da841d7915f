//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/testenv"
)

const sharedEnv = testenv.SharedEnv

var host = port.Host().String()

const quickly = "generate --no-probe"

func TestMain(m *testing.M) { testenv.RunWithSemaconf(m, "e2e") }

// A project is a user's module, called "user", with an empty package "sema".
// Its Shell runs in that package's folder.
type project struct {
	testenv.Shell
	root    string
	command string // the semaconf to run, if not the one on PATH
}

func newProject(t testing.TB) project { return projectIn(t, t.TempDir()) }

func projectIn(t testing.TB, root string) project {
	testenv.WriteModule(t, root)
	return project{Shell: testenv.Shell{T: t, Dir: filepath.Join(root, "sema")}, root: root}
}

func (p project) with(env ...string) project { return project{p.With(env...), p.root, p.command} }

// withoutGo returns p with only semaconf on its PATH, and with no probes built.
func (p project) withoutGo() project {
	return p.with("PATH="+filepath.Join(os.Getenv(sharedEnv), "bin"), "SEMACONF_CACHE="+p.T.TempDir())
}

// atRoot returns p with its Shell in the module's root.
func (p project) atRoot() project {
	p.Dir = p.root
	return p
}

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

// files returns the content of every file in and below the package's folder.
func (p project) files() map[string]string { return testenv.Files(p.T, p.Dir) }

// filesOutside is files, without those in the named subfolders.
func (p project) filesOutside(folders ...string) map[string]string {
	files := p.files()
	for name := range files {
		if top, _, _ := strings.Cut(name, "/"); slices.Contains(folders, top) {
			delete(files, name)
		}
	}
	return files
}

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

var buildOnce = testenv.BuildOnce

// semtool returns testdata/semtool for a back end, built with env.
func semtool(t *testing.T, backend string, env ...string) string {
	t.Helper()
	if strings.HasSuffix(backend, "libc") {
		testenv.Need(t, "gcc")
	}
	return buildOnce(t, strings.Join(append(strings.Fields(backend), env...), "-"), "semtool", func(path string) {
		p := projectIn(t, filepath.Dir(path))
		p.semaconf(0, "generate --no-probe --target linux "+backendFlags[backend])
		p.with(env...).buildSemtool(path)
	})
}

// sharedProgram builds a package of this module.
func sharedProgram(t *testing.T, pkg string) string {
	return buildOnce(t, filepath.Base(pkg), filepath.Base(pkg), func(path string) {
		testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "build", "-o", path, pkg)
	})
}

// hostKit returns a kit for this machine, built with no settings and no cgo.
func hostKit(t *testing.T) string {
	return buildOnce(t, "kit", "kit", func(path string) {
		newProject(t).semaconf(0, "kit --target host -o "+path)
	})
}

// outdated returns the "outdated" field for the host in the table and in explain.
func (p project) outdated() string {
	var table, explained struct{ Platforms []struct{ Outdated bool } }
	testenv.Must(p.T, json.Unmarshal([]byte(p.semaconf(0, "table --target host --format json").Stdout), &table))
	testenv.Must(p.T, json.Unmarshal([]byte(p.semaconf(0, "explain host --json").Stdout), &explained))
	return fmt.Sprint(table.Platforms, explained.Platforms)
}

// wantLines checks that two locks have the same lines that start with one of the prefixes.
func wantLines(t *testing.T, want, got string, prefixes ...string) {
	t.Helper()
	pick := func(lock string) []string {
		return slices.DeleteFunc(strings.Split(lock, "\n"), func(line string) bool {
			return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
		})
	}
	if diff := cmp.Diff(pick(want), pick(got)); diff != "" || len(pick(want)) == 0 {
		t.Errorf("the lock's lines differ (-stored +now), or there are none:\n%s", diff)
	}
}

// probing runs body in isolation, which also shows that no probe leaves anything.
func probing(t *testing.T, body func(t *testing.T, p project)) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Need(t, "gcc")
		body(t, newProject(t))
	})
}

func script(t testing.TB, body string) string {
	return testenv.Write(t, filepath.Join(t.TempDir(), "script"), "#!/bin/sh\n"+body+"\n")
}

// namedScript writes a shell script into a new folder, and returns its path.
func namedScript(t *testing.T, name, body string) string {
	path := testenv.Write(t, filepath.Join(t.TempDir(), name), "#!/bin/sh\n"+body+"\n")
	testenv.Must(t, os.Chmod(path, 0o700))
	return path
}

// advice returns the command that follows "run: " in output.
func advice(t *testing.T, output string) string {
	t.Helper()
	match := regexp.MustCompile(`run:\s+(.*)`).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("no command is suggested in:\n%s", output)
	}
	return match[1]
}

// openTerminal returns the two ends of a real pseudo-terminal.
func (p project) openTerminal() (master, terminal *os.File) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		testenv.Lacks(p.T, "a pseudo-terminal")
	}
	p.T.Cleanup(func() { _ = master.Close() })
	testenv.Must(p.T, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	testenv.Must(p.T, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	testenv.Must(p.T, err)
	return master, terminal
}

// onTerminal returns all that semaconf prints to a terminal.
func (p project) onTerminal(status int, args ...string) string {
	master, terminal := p.openTerminal()
	cmd := p.Command(append([]string{"semaconf"}, args...)...)
	cmd.Stdout, cmd.Stderr = terminal, terminal
	testenv.Must(p.T, cmd.Start())
	testenv.Must(p.T, terminal.Close())
	out, _ := io.ReadAll(master) // Reading a terminal ends with EIO.
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		p.T.Fatalf("%v, want status %d:\n%s", err, status, out)
	}
	return string(out)
}
