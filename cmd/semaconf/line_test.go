//go:build linux

package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

const initQuickly = "init . --no-probe"

// setLine gives the package a go:generate line with the arguments.
func (p project) setLine(args string) {
	p.write("doc.go", "package sema\n\n//go:generate semaconf generate "+args+"\n")
}

func (p project) wantLine(file, want string) {
	p.T.Helper()
	_, got, _ := strings.Cut(p.read(file), "//go:generate semaconf generate")
	if got = strings.TrimSpace(got); got != want {
		p.T.Errorf("the line has %q, want %q", got, want)
	}
}

// wantAPI checks which of Set, Pool and External the output declares.
func (p project) wantAPI(want string) {
	p.T.Helper()
	var got []string
	files := p.files()
	for _, name := range []string{"Set", "Pool", "External"} {
		if strings.Contains(files["sema.go"]+files["sema_pool.go"]+files["sema_external.go"], "\ntype "+name+" struct") {
			got = append(got, name)
		}
	}
	if strings.Join(got, " ") != want {
		p.T.Errorf("the output has %s, want %s", got, want)
	}
}

func TestInitChangesOnlyWhatAFlagNames(t *testing.T) {
	p := newProject(t)
	const target = "--target=linux/amd64"
	for _, step := range []struct{ flags, line, api, row string }{
		{target + " --permits --prefer sysv", target + " --prefer=sysv --permits", "Set Pool", "sysv syscall"},
		{"--interop", target + " --prefer=sysv --permits --interop", "Set Pool External", "sysv syscall"},
		{"--prefer named", target + " --prefer=named --permits --interop", "Set Pool External", "named libc"},
		{"--prefer= --via libc", target + " --permits --interop --via=libc", "Set Pool External", "unnamed libc"},
		{"--permits=false --via=", target + " --interop", "Set External", "unnamed futex"},
		{"--sets=false --tests", target + " --interop --tests --sets=false", "External", "unnamed futex"},
		{"--sets= --interop= --tests= --target=", "", "Set", "unnamed futex"},
	} {
		p.semaconf(0, initQuickly+" "+step.flags)
		p.wantLine("generate.go", step.line)
		p.wantAPI(step.api)
		p.wantRow("linux/amd64", step.row+" assumed")
		testenv.Contains(t, p.semaconf(0, quickly).Stdout, "up to date")
	}
}

func TestGenerateTakesTheOtherFlagsFromTheLine(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, initQuickly+" --permits --target linux/amd64")
	before := p.files()
	p.semaconf(0, quickly+" --interop")
	p.wantAPI("Set Pool External")
	p.wantRow("linux/arm64", "not listed")
	testenv.Contains(t, p.semaconf(1, "check").Stderr, "go:generate line", "--interop")
	for _, from := range []project{p, p.atRoot()} {
		p.semaconf(0, quickly+" --permits=false")
		p.wantAPI("Set")
		from.semaconf(0, quickly)
		p.wantFiles(before)
	}
}

func TestFlagsWinOverTheSettings(t *testing.T) {
	p := newProject(t)
	p.write("platforms.yaml", "targets: [linux/amd64]\nsets: false\npermits: true\ninterop: true\n")
	for _, step := range []struct{ flags, line, api string }{
		{"", "", "Pool External"},
		{"--permits=false", "--permits=false", "External"},
		{"--sets", "--permits=false --sets", "Set External"},
		{"--interop=false", "--permits=false --sets --interop=false", "Set"},
	} {
		p.semaconf(0, initQuickly+" "+step.flags)
		p.wantLine("generate.go", step.line)
		p.wantAPI(step.api)
	}
	p.semaconf(0, "check")
	p.semaconf(0, initQuickly+" --sets= --permits= --interop=")
	p.wantLine("generate.go", "")
	p.wantAPI("Pool External")
}

func TestFlagsForOneRunStayOutOfTheLine(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, initQuickly+" --strict --package sema --target js")
	p.wantLine("generate.go", "--target=js")

	p = newProject(t)
	p.setLine("--strict --target js")
	p.semaconf(0, initQuickly)
	p.wantLine("doc.go", "--strict --target js")
}

func TestInitLeavesTheRestOfTheLineAsWritten(t *testing.T) {
	p := newProject(t)
	t.Setenv("PORTS", "linux/amd64")
	const start, end = "--package $GOPACKAGE --target ${PORTS} ", ` --no-probe --out "."`
	p.setLine(start + `--prefer "System V" --prefer=named` + end)
	p.semaconf(0, initQuickly+" --permits")
	p.wantLine("doc.go", start+`--prefer "System V" --prefer=named`+end+" --permits")
	p.wantRow("linux/amd64", "sysv syscall assumed")
	p.semaconf(0, initQuickly+" --prefer Unnamed")
	p.wantLine("doc.go", start+"--prefer=unnamed"+end+" --permits")
}

func TestAFlagMendsABadValueInTheLine(t *testing.T) {
	p := newProject(t)
	p.setLine("--target linux/amd64 --prefer sisv")
	before := p.files()
	for _, command := range []string{initQuickly, quickly} {
		testenv.Contains(t, p.semaconf(2, command+" --permits").Stderr, "go:generate line at doc.go:3", `"sisv"`)
		if said := p.semaconf(2, command+" --prefer nmed").Stderr; strings.Contains(said, "go:generate") {
			t.Errorf("the line is blamed for what was typed: %s", said)
		}
	}
	p.wantFiles(before)
	p.semaconf(0, initQuickly+" --prefer sysv")
	p.wantLine("doc.go", "--target linux/amd64 --prefer=sysv")
}

func TestInitRewritesNoLineOutsideThePackage(t *testing.T) {
	p := newProject(t)
	p.write("../gen.go", "package user\n\n//go:generate semaconf generate --out sema --target js --permits\n")
	testenv.Contains(t, p.semaconf(2, initQuickly+" --interop").Stderr, "../gen.go:3", "put the flags there")
	p.semaconf(0, initQuickly)
	p.wantAPI("Set Pool")
	for name := range p.files() {
		if strings.HasPrefix(name, "gen") {
			t.Errorf("init wrote %s", name)
		}
	}
}

func TestInitShowsWhatWasAskedFor(t *testing.T) {
	call := regexp.MustCompile(`(?m)^ +\w+, err := (sema\.(\w+)\(.*)`)
	p := newProject(t)
	use := "package sema\n\nconst path = \"\"\n\n"
	for _, c := range []struct{ flags, want string }{
		{"--target linux/amd64", "OpenOrCreate"},
		{"--permits", "OpenOrCreatePool"},
		{"--permits=false --interop", "OpenNamed"},
		{"--permits", "OpenOrCreatePool OpenNamed"},
	} {
		var got []string
		for _, match := range call.FindAllStringSubmatch(p.semaconf(0, initQuickly+" "+c.flags).Stdout, -1) {
			got, use = append(got, match[2]), use+"var _, _ = "+strings.ReplaceAll(match[1], "sema.", "")+"\n"
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("after %s, init shows %s, want %s", c.flags, got, c.want)
		}
	}
	p.write("use.go", use)
	p.semaconf(0, "check")
}
