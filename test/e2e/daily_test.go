//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// namedScript writes a shell script into a new folder, and returns its path.
func namedScript(t *testing.T, name, body string) string {
	path := testenv.Write(t, filepath.Join(t.TempDir(), name), "#!/bin/sh\n"+body+"\n")
	testenv.Must(t, os.Chmod(path, 0o700))
	return path
}

var colourCode = regexp.MustCompile("\x1b[^m]*m")

func wantNarrow(t *testing.T, output string) {
	t.Helper()
	for line := range strings.Lines(output) {
		shown := strings.TrimRight(line, "\r\n")
		shown = colourCode.ReplaceAllString(shown[strings.LastIndex(shown, "\r")+1:], "") // A terminal writes over progress.
		if len([]rune(shown)) > 80 {
			t.Errorf("this line is over 80 columns: %s", line)
		}
	}
}

func TestGenerateProbesOnlyWhatIsPlanned(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		asked := filepath.Join(t.TempDir(), "asked")
		p = p.with("CC=" + namedScript(t, "cc", fmt.Sprintf(`touch %q; exec gcc "$@"`, asked)))
		checks := func(args string) int { return strings.Count(p.semaconf(0, args).Stdout, "checking ") }
		if first := checks("generate"); first != 5 {
			t.Errorf("the first generate made %d checks, want 5", first)
		}
		testenv.Must(t, os.Remove(asked))
		for _, flags := range []string{"", "--prefer sysv"} {
			if n := checks("generate " + flags); n != 1 {
				t.Errorf("generate %s made %d checks, want 1", flags, n)
			}
		}
		if _, err := os.Stat(asked); err == nil {
			t.Error("a plan with no cgo asked something of the C compiler")
		}
		if n := checks("init ."); n != 5 {
			t.Errorf("init made %d checks, want 5", n)
		}
	})
}

func TestInitRefreshesWhatItHasJustProbed(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "init . --target host")
		if out := p.semaconf(0, "init . --target host --permits").Stdout; strings.Contains(out, "outdated") {
			t.Errorf("init says:\n%s", out)
		}
		testenv.Contains(t, p.outdated(), "[{false}] [{false}]")
	})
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

func TestProbeStrict(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "probe --strict")
		p.semaconf(0, "probe --strict --target host,js/wasm")
		p.semaconf(0, "probe --target host,aix/ppc64")
		o := p.semaconf(1, "probe --strict --target host,aix/ppc64")
		testenv.Contains(t, o.Stderr, "no conclusive answer", "aix/ppc64")
		wantNarrow(t, o.Stdout)

		// The other back ends work, but not the one that is planned.
		p.write("platforms.yaml", "platforms:\n  linux:\n    prefer: [sysv]\n")
		testenv.SetSysVLimits(t, "0 0 0 0")
		wantNarrow(t, p.semaconf(1, "probe --strict").Stdout)
	})
}

func TestTimeoutHasOneDefault(t *testing.T) {
	t.Parallel()
	if help := newProject(t).semaconf(0, "probe --help").Stdout; strings.Contains(help, "(default 0s)") || !strings.Contains(help, "10s") {
		t.Errorf("the help is:\n%s", help)
	}
}

func TestRemedyNamesTheFolderWhereAFutexFails(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	kit := filepath.Join(p.root, "kit")
	p.semaconf(0, "kit --target host -o "+kit)
	o := p.with("TMPDIR=/tmp").Try(testenv.Need(t, "runsc"), "--rootless", "--network=none", "--platform=ptrace", "do", kit, "--format", "text")
	testenv.Contains(t, strings.Join(strings.Fields(o.Stdout), " "), "unnamed via futex on "+host+"... broken", "a file in /tmp", "prefer: [sysv]")
}

func TestRunnerVouchesForASystemNewToGo(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("platforms.yaml", "platforms:\n  haiku:\n    arch: [amd64]\n    prefer: [named]\n")
	testenv.Contains(t, p.semaconf(2, "probe --target haiku/amd64").Stderr, "--exec", "go_haiku_amd64_exec")

	runner, _ := exec.LookPath(namedScript(t, "go_haiku_amd64_exec", `exec "$@"`))
	p = p.with("PATH="+filepath.Dir(runner)+":"+os.Getenv("PATH"), "CC=gcc")
	results := p.probe("--target", "haiku/amd64")
	if r := results["named/libc"]; !strings.Contains(r.Detail, "unsupported GOOS") { // That is this Go's own answer.
		t.Errorf("got %+v", results)
	}
}
