//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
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

// typeChecked returns the ports that check says it has type-checked, if they passed with cgo on and off.
func typeChecked(o testenv.Outcome) string {
	_, rest, _ := strings.Cut(strings.Join(strings.Fields(o.Stdout), " ")+" ", "type-checks on ")
	ports, _, _ := strings.Cut(rest, "... yes ")
	return ports
}

func TestCheckTypeChecksWhatCanTellSomethingNew(t *testing.T) {
	p := newProject(t)
	want := func(args, ports string) testenv.Outcome {
		t.Helper()
		o := p.semaconf(0, args)
		if typeChecked(o) != ports {
			t.Errorf("%s should type-check %s, and says:\n%s", args, ports, o.Stdout)
		}
		return o
	}
	// The go command's own log shows which ports were really loaded.
	log := filepath.Join(t.TempDir(), "log")
	spy := testenv.Write(t, filepath.Join(t.TempDir(), "go"), fmt.Sprintf("#!/bin/sh\necho $GOOS/$GOARCH >> %q\nexec %q \"$@\"\n", log, testenv.Need(t, "go")))
	t.Setenv("PATH", filepath.Dir(spy)+":"+os.Getenv("PATH"))

	p.semaconf(0, initQuickly)
	testenv.Contains(t, want("check", host).Stdout, "Left out: 46 ports", "--target")
	if loaded := slices.Compact(strings.Fields(testenv.Read(t, log))); !slices.Equal(loaded, []string{host}) {
		t.Errorf("the go command was run for %s", loaded)
	}
	want("check --target windows/arm64", "windows/arm64")

	p.write("platforms.yaml", "platforms:\n  freebsd/riscv64:\n")
	p.semaconf(0, quickly)
	want("check", "freebsd/riscv64, "+host)
	testenv.Contains(t, testenv.Read(t, log), "windows/arm64", "freebsd/riscv64")
}

func TestCheckReadsTheBodiesOfTheGeneratedPackages(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, quickly+" --target host,windows/amd64")
	p.write("internal/base/mine.go", "package base\n\nimport \"os\"\n\nfunc mine() int { return os.Getpid() }\n")
	// This file is sound. It breaks only the generated functions that call the built-in one.
	p.write("internal/set/mine_windows.go", "package set\n\nfunc len() {}\n")
	out := p.semaconf(1, "check").Stdout
	if !regexp.MustCompile(`(?m)^internal/set/\w+\.go:\d+`).MatchString(out) || strings.Contains(out, "mine") || strings.Contains(out, "    on "+host) {
		t.Errorf("check should blame only the generated code of internal/set, on Windows:\n%s", out)
	}
}

func TestCheckStrictNamesTheEvidence(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, initQuickly+" --target linux/amd64,linux/mips")
	for target, runner := range map[string]string{"linux/amd64": "native", "linux/mips": "qemu-mips"} {
		on, _ := port.Parse(target)
		digest := source.Digest(on, port.Backend{Kind: port.Unnamed, Via: "futex"}, false)
		p.write("../result.json", strings.Replace(testenv.ResultFile(target, "works", runner), `"runner"`, `"digest": "`+digest+`", "runner"`, 1))
		p.semaconf(0, "import ../result.json")
	}
	p.semaconf(0, quickly)
	testenv.Contains(t, p.semaconf(0, "check --strict").Stdout, "today's code... yes\n", "probed: linux/amd64\n", "emulated: linux/mips\n")
	o := p.semaconf(1, "check --strict --target freebsd/amd64")
	testenv.Contains(t, o.Stdout+o.Stderr, "today's code... no\n", "missing for freebsd/amd64", "not among the package's targets")
}

func TestCheckSaysThatTheLockIsMissing(t *testing.T) {
	p := newProject(t)
	p.write("platforms.yaml", "sets: false\n")
	p.semaconf(0, initQuickly+" --target js --permits")
	before := p.files()
	testenv.Must(t, os.Remove(filepath.Join(p.Dir, "semaconf.lock")))
	for _, args := range []string{"check", "check ./..."} {
		testenv.Contains(t, p.atRoot().semaconf(1, args).Stderr, "sema/semaconf.lock is missing", ".gitignore", "git add --force sema/semaconf.lock", "run: semaconf generate --out=sema\n")
	}
	p.atRoot().semaconf(0, quickly+" --out=sema")
	p.wantFiles(before)
}

// In such a tree, as Bazel makes, the folders are real and each file is a link.
func TestATreeOfLinksIsReadAndNeverWritten(t *testing.T) {
	original := newProject(t)
	original.semaconf(0, initQuickly+" --target host")
	before := original.files()
	root := filepath.Join(t.TempDir(), "links")
	testenv.Shell{T: t}.Run("cp", "-rs", original.root, root)
	p := project{T: t, Dir: filepath.Join(root, "sema"), root: root}

	if o := p.atRoot().semaconf(0, "check ./..."); typeChecked(o) != host {
		t.Errorf("check says:\n%s", o.Stdout)
	}
	testenv.Contains(t, p.semaconf(0, quickly).Stdout, "up to date")
	p.write("../result.json", testenv.ResultFile("freebsd/arm64", "works", "native"))
	for _, args := range []string{quickly + " --prefer sysv", initQuickly + " --permits", "import ../result.json"} {
		testenv.Contains(t, p.semaconf(2, args).Stderr, "is a link", "nothing was changed")
	}
	p.wantFiles(map[string]string{})
	original.wantFiles(before)

	original.write("sema.go", before["sema.go"]+"\n// An edit.\n")
	testenv.Contains(t, p.semaconf(1, "check").Stdout, "stale: sema.go")
}

func TestCheckOutsideTheWorkspace(t *testing.T) {
	top := t.TempDir()
	listed, left := projectIn(t, top), projectIn(t, filepath.Join(top, "left"))
	testenv.Write(t, filepath.Join(top, "go.work"), "go 1.26.0\n\nuse .\n")
	listed.semaconf(0, quickly+" --target host")
	left.semaconf(0, quickly+" --target host")
	if o := left.semaconf(0, "check"); typeChecked(o) != host {
		t.Errorf("check says:\n%s", o.Stdout)
	}
	listed.semaconf(0, quickly+" --target host --out ../testdata/sema")
	for _, args := range []string{"check", "check ./..."} {
		said := oneLine(listed.atRoot().semaconf(0, args).Stderr)
		testenv.Contains(t, said, "passing over left/sema", "go.work", "semaconf check left/sema", "passing over testdata/sema")
		if strings.Contains(said, "passing over sema") {
			t.Errorf("%s says: %s", args, said)
		}
	}
}
