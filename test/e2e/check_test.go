//go:build linux

package e2e

import (
	"encoding/json"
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
	p.write("sema_impl.go", strings.Replace(p.read("sema_impl.go"), " && !ios", "", 1))
	before := p.files()

	above := testenv.Shell{T: t, Dir: p.root}
	o := above.Want(1, "semaconf", "check", "--out", "sema")
	testenv.Contains(t, o.Stdout, "--- a/sema_impl.go", "\n+//go:build ((darwin && !ios")
	p.wantFiles(before)
	_, mend, _ := strings.Cut(o.Stderr, "run: ")
	above.Run("sh", "-c", mend)
	p.semaconf(0, "check")

	p.write("platforms.yaml", "via: libc\n")
	p.semaconf(1, "check")
}

func TestCheckTypeChecksUsersFilesOnEachTarget(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, "generate --no-probe --target host,windows/amd64,ios/arm64")
	p.write("doc.go", "package sema\n\nimport \"syscall\"\n\nfunc signal() any { return syscall.SIGUSR1 }\n")
	p.write("clash_darwin.go", "package sema\n\nfunc openSet() {}\n")
	testenv.Contains(t, p.semaconf(1, "check").Stdout, "doc.go:5:36: undefined: syscall.SIGUSR1\n    on windows/amd64\n", "openSet redeclared in this block\n    on ios/arm64\n")
	p.semaconf(0, "check --target host")
}

func TestCheckSaysWhichCgoFilesItCouldNot(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	p := newProject(t)
	p.semaconf(0, "generate --no-probe --via libc --target host,freebsd/amd64,darwin/arm64")
	p.write("mine.go", "package sema\n\n// int one(void) { return 1; }\nimport \"C\"\n\nfunc one() int { return int(C.one()) }\n")
	p.write("doc.go", "package sema\n\nvar _ = one()\n")
	o := p.semaconf(0, "check")
	testenv.Contains(t, o.Stderr, "could not check with cgo on freebsd/amd64", "mine.go", "sema_impl.go", "will not build on darwin/arm64")
	if strings.Contains(o.Stderr, host) {
		t.Errorf("the host's cgo files were not checked:\n%s", o.Stderr)
	}
	testenv.Contains(t, p.with("CC=/no/such/cc").semaconf(0, "check --target host").Stderr, "could not check with cgo on "+host)

	p.write("mine.go", "package sema\n\nimport \"C\"\n\nfunc one() int { return C.long(1) }\n")
	testenv.Contains(t, p.semaconf(1, "check --target host").Stdout, "mine.go:5")
}

func TestExplain(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("platforms.yaml", "platforms:\n  darwin:\n    prefer: [named]\n")
	p.semaconf(0, "generate --no-probe --prefer unnamed --target darwin")
	testenv.Contains(t, strings.Join(strings.Fields(p.semaconf(0, "explain macOS/aarch64").Stdout), " "),
		"prefer 1 unnamed from --prefer prefer 2 named from platforms.yaml:3 prefer 3 sysv from the built-in table",
		"unnamed via libc Expected to be unsupported", "darwin/arm64: named via libc (assumed)", "Its code is in sema_impl.go")
	var explained struct{ Platforms []struct{ Constraint string } }
	testenv.Must(t, json.Unmarshal([]byte(p.semaconf(0, "explain darwin/arm64 --json").Stdout), &explained))
	testenv.Contains(t, explained.Platforms[0].Constraint, "darwin && !ios && (amd64 || arm64)")
	testenv.Contains(t, p.semaconf(0, "explain linux/arm").Stdout, "is not a target")
}

func TestCheckSeesPastCgoAndTests(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, "generate --no-probe --target freebsd/amd64")
	p.write("mine.go", "package sema\n\nimport \"C\"\n\ntype box struct{}\n\nfunc one() int { return 1 }\n")
	p.write("doc.go", "package sema\n\nvar _, _ = one(), box{}\n")
	p.write("mine_test.go", "package sema\n\nimport \"syscall\"\n\nvar _ = syscall.SYS_EPOLL_CTL\n\nfunc (box) openSet() {}\n")
	p.semaconf(0, "check")
	t.Run("an undefined name", func(t *testing.T) {
		p := project{Shell: testenv.Shell{T: t, Dir: p.Dir}}
		p.write("doc.go", "package sema\n\nvar _, _ = one(), two()\n")
		testenv.Contains(t, p.semaconf(1, "check").Stdout, "undefined: two")
	})
	p.write("doc.go", "package sema\n")
	p.write("mine_test.go", "package sema\n\nfunc openSet() {}\n")
	testenv.Contains(t, p.semaconf(1, "check").Stdout, "mine_test.go:3: openSet redeclared")
}
