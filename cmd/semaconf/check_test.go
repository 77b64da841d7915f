//go:build linux

package main

import (
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestCheckComparesTheLineWithTheLock(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, quickly+" --target linux/amd64 --prefer sysv")
	for line, status := range map[string]int{
		`semaconf generate --prefer "System V" --target=linux/x86_64 --no-probe`:                             0,
		"-command conf go tool semaconf\n//go:generate conf generate --target linux/amd64 --prefer sysv":     0,
		"semaconf generate --target linux/amd64 --prefer sysv --package $GOPACKAGE":                          0,
		"semaconf generate --out ../other":                                                                   0,
		"stringer generate":                                                                                  0,
		"semaconf generate --target linux/amd64 --prefer sysv --require named":                               1,
		"go run github.com/semaconf/semaconf/cmd/semaconf@v1.0.0 generate --target linux/amd64":              1,
		"-command conf go tool semaconf generate\n//go:generate conf --target linux/amd64 --prefer sysv --x": 1,
	} {
		p.write("doc.go", "package sema\n\n//go:generate "+line+"\n")
		if o := p.semaconf(status, "check"); status != 0 {
			testenv.Contains(t, o.Stderr, "go:generate line at doc.go:")
		}
	}
	p.write("doc.go", "package sema\n")
	p.write("../gen.go", "package user\n\n//go:generate semaconf generate --out sema --tests\n")
	testenv.Contains(t, p.semaconf(1, "check").Stderr, "../gen.go:3", "--tests")
}

func TestOtherFlagsNeverFailCheck(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, "init . --no-probe --target js")
	before := p.files()
	p.semaconf(0, quickly+" --strict")
	p.wantFiles(before)
	p.semaconf(0, "init . --no-probe --target js --strict")
	p.semaconf(0, quickly)
	p.semaconf(0, "check")
}

func TestCheckSeesAWholeWorkspace(t *testing.T) {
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
	p := newProject(t)
	p.write("platforms.yaml", "platforms:\n  freebsd/riscv64:\n")
	p.semaconf(0, quickly+" --target netbsd/amd64 --require named")
	testenv.Contains(t, p.semaconf(0, "check --target freebsd/riscv64").Stdout, "fallback", "freebsd/riscv64")
	testenv.Contains(t, p.semaconf(0, "check").Stdout, "yes, but only with cgo off")
}

func TestCheckTypeChecksUsersFilesOnEachTarget(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, "generate --no-probe --target host,windows/amd64,ios/arm64")
	p.write("doc.go", "package sema\n\nimport \"syscall\"\n\nfunc signal() any { return syscall.SIGUSR1 }\n")
	p.write("clash_darwin.go", "package sema\n\nfunc semStart() {}\n")
	testenv.Contains(t, p.semaconf(1, "check").Stdout, "doc.go:5:36: undefined: syscall.SIGUSR1\n    on windows/amd64\n", "semStart redeclared in this block\n    on ios/arm64\n")
	p.semaconf(0, "check --target host")
}

func TestCheckSeesPastCgoAndTests(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, "generate --no-probe --target freebsd/amd64")
	p.write("mine.go", "package sema\n\nimport \"C\"\n\ntype box struct{}\n\nfunc one() int { return 1 }\n")
	p.write("doc.go", "package sema\n\nvar _, _ = one(), box{}\n")
	p.write("mine_test.go", "package sema\n\nimport \"syscall\"\n\nvar _ = syscall.SYS_EPOLL_CTL\n\nfunc (box) semStart() {}\n")
	p.semaconf(0, "check")
	t.Run("an undefined name", func(t *testing.T) {
		p := project{T: t, Dir: p.Dir}
		p.write("doc.go", "package sema\n\nvar _, _ = one(), two()\n")
		testenv.Contains(t, p.semaconf(1, "check").Stdout, "undefined: two")
	})
	p.write("doc.go", "package sema\n")
	p.write("mine_test.go", "package sema\n\nfunc semStart() {}\n")
	testenv.Contains(t, p.semaconf(1, "check").Stdout, "mine_test.go:3: semStart redeclared")
}
