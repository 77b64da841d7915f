//go:build matrix && linux

package matrix

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

const (
	arm64CC      = "aarch64-linux-gnu-gcc"
	arm64Sysroot = "QEMU_LD_PREFIX=/usr/aarch64-linux-gnu"
)

// runnerFor returns how the port's programs run here, failing if they cannot.
func runnerFor(t *testing.T, p port.Port) []string {
	command, err := probe.FindRunner(p)
	if err != nil {
		testenv.Lacks(t, err.Error())
	}
	return command
}

// conform runs the conformance suite, and no test that is for Linux's own kernel.
func conform(sh testenv.Shell, command []string, p port.Port, b port.Backend, buildFlags ...string) {
	sh.T.Helper()
	sh.Dir = generateFor(sh.T, p, b, "--tests")
	suite := buildTests(sh, append(buildFlags, "./sema")...)
	testenv.Contains(sh.T, sh.Run(append(command, suite, "-test.v", "-test.timeout=10m")...), "--- PASS: TestSemaGuardsCounter")
}

func TestConformanceOnLinuxPorts(t *testing.T) {
	for _, p := range portsToBuild(t) {
		if p.OS != "linux" {
			continue
		}
		t.Run(p.Arch, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				for _, b := range p.Backends() {
					if !p.NeedsCgo(b) {
						conform(shellFor(t, p), runnerFor(t, p), p, b)
					}
				}
			})
		})
	}
}

func TestConformanceThroughLibc(t *testing.T) {
	arm64 := port.Port{OS: "linux", Arch: "arm64"}
	for name, c := range map[string]struct {
		port  port.Port
		cc    string
		flags []string
	}{
		"musl":  {port.Host(), "musl-gcc", []string{"-ldflags=-linkmode=external -extldflags=-static"}},
		"arm64": {arm64, arm64CC, nil},
	} {
		if !slices.Contains(portsToBuild(t), c.port) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				sh := shellFor(t, c.port).With("CGO_ENABLED=1", "CC="+testenv.Need(t, c.cc), arm64Sysroot)
				for _, b := range c.port.Backends() {
					if b.Via == port.Libc {
						conform(sh, runnerFor(t, c.port), c.port, b, c.flags...)
					}
				}
			})
		})
	}
}

func TestConformanceUnderWine(t *testing.T) {
	t.Parallel()
	p := port.Port{OS: "windows", Arch: "amd64"}
	sh := shellFor(t, p).With(testenv.Wine(t)...)
	conform(sh, runnerFor(t, p), p, p.Backends()[0])

	// The packages below the top have tests of their own for Windows, which the output lacks.
	const below = "./" + source.Templates
	testenv.Contains(t, sh.Run("go", "test", "-count=1", "-v", "-vet=off", "-exec", "wine", below+"/file", below+"/win32"),
		"--- PASS: TestPrivateSetNamesItsUser", "--- PASS: TestBrieflyHeldFileIsWaitedFor", "--- PASS: TestRemoveOfHeldFileGivesTheCause")
}

func TestWritingUnderWine(t *testing.T) {
	t.Parallel()
	sh := shellFor(t, port.Port{OS: "windows", Arch: "amd64"}).With(testenv.Wine(t)...)
	out := sh.Run("go", "test", "-count=1", "-v", "-vet=off", "-exec", "wine", "-run", "TestApplyWaitsForAHeldFile", "./internal/folder")
	testenv.Contains(t, out, "--- PASS: TestApplyWaitsForAHeldFile")
}

func TestFallbackOnWasm(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	sh := shellFor(t, port.Port{OS: "js", Arch: "wasm"})
	exec := filepath.Join(strings.TrimSpace(sh.Run("go", "env", "GOROOT")), "lib", "wasm", "go_js_wasm_exec")
	testenv.Contains(t, sh.Run("go", "run", "-exec", exec, "./test/matrix/testdata/wholeapi", "set"),
		"none  32767", "true semaphore create set: unsupported operation: this package has no process-shared semaphores on js/wasm")
}
