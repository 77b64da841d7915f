//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestStaleCheckSaysHowToMendIt(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testenv.Contains(t, p.semaconf(1, "check").Stderr, "nothing has been generated")
	p.semaconf(0, "generate --no-probe --target */s390x,Darwin/AARCH64 --prefer SysV")
	p.semaconf(0, "check")
	p.write("sema_impl_sysv_libc.go", strings.Replace(p.read("sema_impl_sysv_libc.go"), " && !ios", "", 1))
	before := p.files()

	above := testenv.Shell{T: t, Dir: p.root}
	o := above.Want(1, "semaconf", "check", "--out", "sema")
	testenv.Contains(t, o.Stdout, "--- a/sema_impl_sysv_libc.go", "\n+//go:build darwin && !ios")
	p.wantFiles(before)
	_, mend, _ := strings.Cut(o.Stderr, "run: ")
	above.Run("sh", "-c", mend)
	p.semaconf(0, "check")

	p.write("platforms.yaml", "via: libc\n")
	p.semaconf(1, "check")
}

func TestCheckSaysWhichCgoFilesItCouldNot(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	p := newProject(t)
	p.semaconf(0, "generate --no-probe --via libc --target host,freebsd/amd64,darwin/arm64")
	p.write("mine.go", "package sema\n\n// int one(void) { return 1; }\nimport \"C\"\n\nfunc one() int { return int(C.one()) }\n")
	p.write("doc.go", "package sema\n\nvar _ = one()\n")
	o := p.semaconf(0, "check")
	testenv.Contains(t, o.Stderr, "could not check with cgo on freebsd/amd64", "mine.go", "sema_impl.go")
	if strings.Contains(o.Stderr, host) {
		t.Errorf("the host's cgo files were not checked:\n%s", o.Stderr)
	}
	testenv.Contains(t, p.with("CC=/no/such/cc").semaconf(0, "check --target host").Stderr, "could not check with cgo on "+host)

	p.write("mine.go", "package sema\n\nimport \"C\"\n\nfunc one() int { return C.long(1) }\n")
	testenv.Contains(t, p.semaconf(1, "check --target host").Stdout, "mine.go:5")
}

func TestStaleOutputIsAScreenful(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, quickly)
	p.write("platforms.yaml", "platforms:\n  linux:\n    prefer: sysv\n")
	brief, whole := p.semaconf(1, "check"), p.semaconf(1, "check --diff")
	testenv.Contains(t, brief.Stdout, "linux/*: unnamed via futex -> sysv via syscall", "sema_defaults.go", "--diff")
	testenv.WantNarrow(t, p.onTerminal(1, "check"))
	if short, long := strings.Count(brief.Stdout, "\n"), strings.Count(whole.Stdout, "\n"); short > 45 || long < 2*short {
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
