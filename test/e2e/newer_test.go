//go:build linux && matrix

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// The semaconf under test was built with this module's Go, and the user's module asks for a later one.
func TestCrossNewerGo(t *testing.T) {
	newer := os.Getenv("SEMACONF_NEWER_GO")
	if newer == "" {
		testenv.Lacks(t, "a later Go, named in SEMACONF_NEWER_GO")
	}
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t).with("PATH="+newer+"/bin:"+os.Getenv("PATH"), "GOROOT="+newer, "GOTOOLCHAIN=local")
		version := strings.TrimSpace(p.Run(newer+"/bin/go", "env", "GOVERSION"))
		p.write("../go.mod", "module user\n\ngo "+strings.TrimPrefix(version, "go")+"\n")
		p.semaconf(0, "init . --tests --permits --interop")
		p.wantRow(host, "unnamed futex probed")
		const check = "check --target host,darwin/arm64,windows/amd64"
		p.semaconf(0, check)
		testenv.Contains(t, p.Run(newer+"/bin/go", "test", "-v"), "--- PASS: TestSemaGuardsCounter")

		p.write("wrong.go", "package sema\n\nvar _ int = \"one\"\n")
		o := p.semaconf(2, check)
		testenv.Contains(t, o.Stdout+o.Stderr, "wrong.go:3", "rebuild semaconf")
	})
}
