//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestColourAndProgress(t *testing.T) {
	t.Parallel()
	p := newProject(t).with("TERM=xterm", "NO_COLOR=")
	testenv.Contains(t, p.onTerminal(0, "probe"), "probing "+host+"\r", "\x1b[32mworks\x1b[0m")
	piped := p.semaconf(0, "probe")
	if plain := p.with("NO_COLOR=1").onTerminal(0, "probe") + p.with("TERM=dumb").onTerminal(0, "probe"); strings.Contains(plain, "\x1b") {
		t.Errorf("escape codes despite NO_COLOR or TERM=dumb: %q", plain)
	}
	if strings.ContainsAny(piped.Stdout+piped.Stderr, "\x1b\r") {
		t.Errorf("terminal codes in a pipe: %q", piped.Stdout+piped.Stderr)
	}
}

func TestLostOutputIsAnError(t *testing.T) {
	t.Parallel()
	testenv.Contains(t, newProject(t).Want(2, "sh", "-c", "semaconf table > /dev/full").Stderr, "no space left")
}

func TestMissingGoIsNamed(t *testing.T) {
	t.Parallel()
	semaconf := testenv.Need(t, "semaconf")
	for _, env := range []string{"PATH=" + t.TempDir(), "GOROOT=/no/such/go"} {
		p := newProject(t).with(env)
		for _, command := range []string{"probe", "bench", "kit --target host -o kit"} {
			o := p.Want(2, append([]string{semaconf}, strings.Fields(command)...)...)
			if testenv.Contains(t, o.Stderr, "needs Go"); strings.Contains(o.Stdout+o.Stderr, "C compiler") {
				t.Errorf("%s with %s blames the C compiler:\n%s%s", command, env, o.Stdout, o.Stderr)
			}
		}
	}
}

func TestMissingBuildCacheIsNamedFirst(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	home := testenv.Write(t, filepath.Join(p.root, "home"), "") // Not even root can make a folder in a file.
	o := p.with("HOME="+home, "GOCACHE=", "XDG_CACHE_HOME=", "GOTELEMETRY=off").semaconf(2, "probe")
	if first, _, _ := strings.Cut(o.Stderr, "\n"); !strings.Contains(first, "build cache") || strings.Contains(o.Stderr, "needs Go") {
		t.Errorf("probe says: %s", o.Stderr)
	}
	testenv.Contains(t, o.Stderr, "GOCACHE")
}

func TestAdviceNamesTheProgramThatRan(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	onPath, err := exec.LookPath("semaconf")
	testenv.Must(t, err)
	p.command = filepath.Join(t.TempDir(), "semaconf")
	p.Run("cp", onPath, p.command)
	p.semaconf(0, "init . --no-probe --target host")
	p.write("platforms.yaml", "permits: true\n")
	p = p.with("PATH=" + strings.TrimPrefix(os.Getenv("PATH"), filepath.Dir(onPath)+":"))
	p.Run("sh", "-c", advice(t, p.semaconf(1, "check").Stderr)+" --no-probe")
	p.semaconf(0, "check")
}

func TestCommandsFindThePackage(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t)
		root := p.atRoot()
		root.write("main.go", "package main\n\nfunc main() {}\n")
		const generate = "generate --no-probe --target host --prefer sysv"
		p.semaconf(0, generate)
		before := root.filesOutside("sema")
		wantRootUntouched := func(others ...string) {
			t.Helper()
			if diff := cmp.Diff(before, root.filesOutside(append(others, "sema")...)); diff != "" {
				t.Errorf("files outside the packages have changed (-before +after):\n%.3000s", diff)
			}
		}
		for command, says := range map[string]string{
			"check": "up to date", "explain host": ": sysv via syscall (", "doctor --need 1": "1 sysv semaphore", "table": "sysv", generate: "package sema",
		} {
			o := root.semaconf(0, command)
			testenv.Contains(t, o.Stdout+o.Stderr, says, "using the package in sema")
		}
		root.semaconf(0, "probe --write")
		p.wantRow(host, "sysv syscall probed")
		wantRootUntouched()

		// Neither vendored packages nor other modules count.
		for _, dir := range []string{"lib/x", "testdata", "other"} {
			root.semaconf(0, generate+" --out "+dir)
		}
		root.Run("mv", "lib", "vendor")
		root.write("other/go.mod", "module other\n")
		root.semaconf(0, generate)
		testenv.Must(t, os.RemoveAll(filepath.Join(p.root, "vendor")))

		root.semaconf(0, generate+" --out b/ipc")
		for _, command := range []string{"check", generate, "probe --write", "import x.json"} {
			testenv.Contains(t, root.semaconf(2, command).Stderr, "b/ipc, sema", "--out")
		}
		testenv.Contains(t, root.semaconf(0, "table").Stderr, "warning", "b/ipc, sema")
		testenv.Contains(t, root.semaconf(0, "check ./...").Stdout, "# b/ipc\n", "# sema\n")
		root.write("b/ipc/sema.go", "")
		o := root.semaconf(1, "check ./...")
		testenv.Contains(t, o.Stdout+o.Stderr, "# sema\nchecking", "check failed in b/ipc\n")
		wantRootUntouched("b", "other", "testdata")

		root.write("main.go", "package main\n\n//go:generate semaconf "+generate+"\n\nfunc main() {}\n")
		testenv.Contains(t, root.Want(0, "go", "generate").Stderr, "package main", "semaconf init")
		if o := root.semaconf(0, generate); o.Stderr != "" {
			t.Errorf("a second run in package main printed %q", o.Stderr)
		}
	})
}

func TestOutMeansWhatItDoesToTheShell(t *testing.T) {
	t.Parallel()
	p := newProject(t).atRoot()
	p.write("deep/target/keep", "")
	testenv.Must(t, os.Symlink("deep/target", filepath.Join(p.root, "link")))
	p.semaconf(0, quickly+" --target host --out link/../x")
	p.semaconf(0, "check --out link/../x")
	testenv.Contains(t, p.read("deep/x/sema.go"), "package x\n")
	testenv.Contains(t, p.Run("sh", "-c", "cd link && semaconf check --out ../x"), "type-checks on "+host+"... yes")
	if _, err := os.Stat(filepath.Join(p.root, "x")); err == nil {
		t.Error("a folder was made beside the link")
	}
}
