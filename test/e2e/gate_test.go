//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// These tests are about what check, and kits, do for a release's CI.

func TestCheckSeesAWholeWorkspace(t *testing.T) {
	t.Parallel()
	for _, isModule := range []bool{false, true} {
		top := t.TempDir()
		near, far := projectIn(t, filepath.Join(top, "near")), projectIn(t, filepath.Join(top, "far"))
		testenv.Write(t, filepath.Join(far.root, "go.mod"), "module far\n\ngo 1.26.0\n")
		far.Dir = filepath.Join(far.root, "a", "b", "c", "d", "e")
		far.write("doc.go", "package e\n")
		uses := "./near\n./far\n"
		if isModule {
			testenv.Write(t, filepath.Join(top, "go.mod"), "module top\n\ngo 1.26.0\n")
			uses += ".\n"
		}
		testenv.Write(t, filepath.Join(top, "go.work"), "go 1.26.0\n\nuse (\n"+uses+")\n")
		near.semaconf(0, quickly+" --target js")
		far.semaconf(0, quickly+" --target js")
		near.Dir = top
		near.semaconf(0, "check ./...")
		far.write("platforms.yaml", "permits: true\n")
		near.semaconf(1, "check ./...")
	}
}

func TestCheckSaysWhatItDidNotCheck(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("platforms.yaml", "platforms:\n  freebsd/riscv64:\n")
	p.semaconf(0, quickly+" --target netbsd/amd64 --require named")
	testenv.Contains(t, p.semaconf(0, "check --target freebsd/riscv64").Stdout, "fallback", "freebsd/riscv64")
	testenv.Contains(t, p.semaconf(0, "check").Stdout, "yes, but only with cgo off")
}

func TestStaleOutputIsAScreenful(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, quickly)
	p.write("platforms.yaml", "platforms:\n  linux:\n    prefer: sysv\n")
	brief, whole := p.semaconf(1, "check"), p.semaconf(1, "check --diff")
	testenv.Contains(t, brief.Stdout, "linux/*: unnamed via futex -> sysv via syscall", "sema_defaults.go", "--diff")
	wantNarrow(t, p.onTerminal(1, "check"))
	if short, long := strings.Count(brief.Stdout, "\n"), strings.Count(whole.Stdout, "\n"); short > 45 || long < 200 {
		t.Errorf("check printed %d lines, and %d with --diff", short, long)
	}
}

func TestCheckStrict(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "generate --target host,js")
		p.semaconf(0, "check --strict")
		p.semaconf(0, "generate --target host,aix")
		testenv.Contains(t, p.semaconf(1, "check --strict").Stderr, "assumed", "aix/ppc64")
		p.semaconf(0, "check --strict --target host")
		p.semaconf(0, "generate --target host --permits")
		testenv.Contains(t, p.semaconf(1, "check --strict").Stderr, "outdated", host)
	})
}

func TestKitsForAList(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, "kit --target host,windows/amd64,js -o kits/")
	testenv.Contains(t, p.Run("ls", "kits"), "kit-"+strings.Replace(host, "/", "-", 1)+"\n", "kit-windows-amd64.exe\n")
	testenv.Contains(t, p.semaconf(2, "kit --target host,windows/amd64 -o one").Stderr, "-o one/")
	testenv.Contains(t, p.semaconf(2, "kit --target host,ios/arm64 -o some/").Stderr, "ios/arm64")
	testenv.Contains(t, p.Run("ls", "some"), "kit-")

	testenv.Contains(t, p.semaconf(0, "kit --target windows/amd64 -o win").Stderr, `.\win.exe`)
	p.read("win.exe")
}

func TestNewSystemCanHaveSystemV(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const entry = "platforms:\n  haiku:\n    arch: [amd64]\n"
	p.write("platforms.yaml", entry+"    prefer: [sysv]\n")
	p.semaconf(0, quickly+" --target haiku")
	p.wantRow("haiku/amd64", "sysv libc assumed")
	p.read("sema_impl_sysv_headers.go")
	testenv.Contains(t, p.semaconf(2, "kit --target haiku/amd64 -o kit").Stderr, "--cgo")

	// None of these names it for that system, so each keeps the plan that it had.
	for _, settings := range []string{"prefer: [sysv, named]\n" + entry, entry + "    never: [unnamed]\n"} {
		p.write("platforms.yaml", settings)
		p.semaconf(0, quickly+" --target haiku")
		p.wantRow("haiku/amd64", "named libc assumed")
	}
}
