//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestPermitsAreOptional(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const generate = quickly + " --target host"
	p.semaconf(0, generate)
	without := p.files()
	p.semaconf(0, generate+" --permits")
	with := p.files()
	for name, content := range with {
		if name != "semaconf.lock" && !strings.HasPrefix(name, "sema_pool") && content != without[name] || strings.Contains(without[name], "Pool") {
			t.Errorf("permits have a part in %s", name)
		}
	}
	p.write("../main.go", "package main\n\nimport \"user/sema\"\n\nfunc main() { _, err := sema.OpenPool(\"x\"); println(err.Error()) }\n")
	testenv.Contains(t, p.with("GOARCH=386").Want(0, "go", "run", "..").Stderr, "pool open x: unsupported operation")
	p.semaconf(0, generate)
	p.wantFiles(without)
	p.write("platforms.yaml", "permits: Yes\n")
	p.semaconf(0, generate)
	testenv.Contains(t, p.read("sema_pool.go"), with["sema_pool.go"])
}

func TestPermitsAreProbed(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "generate --target host")
		p.semaconf(0, "generate --target host --permits")
		testenv.Contains(t, p.outdated(), "[{true}]")
		p.semaconf(0, "probe --write")
		testenv.Contains(t, p.outdated(), "[{false}]")

		// Under this filter every record lock succeeds, and keeps no one out.
		// Each probe gets its own folder, or it would take the others' for abandoned.
		hollow := testenv.Write(t, filepath.Join(t.TempDir(), "hollow"), fmt.Sprintf("#!/bin/sh\nTMPDIR=$(mktemp -d -p %q) exec %q \"$@\"\n",
			t.TempDir(), testenv.Seccomp(t, "SECCOMP_RET_ERRNO", "fcntl")))
		testenv.Must(t, os.Chmod(hollow, 0o700))
		p.probe("--exec", hollow).want(t, "", "broken permit")
		p.semaconf(0, "kit --target host -o ../kit")
		testenv.Contains(t, p.Want(1, hollow, "../kit").Stderr, "broken (stopped at permit)")
		newProject(t).probe("--exec", hollow).want(t, "", "works")
	})
}

func TestTwoCopiesInOneProgramShareAPool(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Contains(t, p.Run(p.withTwoCopies("--permits", "twopools"), "/dev/shm/pool"), "held: <nil> true true\nstill held: true\ndone: <nil> <nil> <nil>\n")
	})
}
