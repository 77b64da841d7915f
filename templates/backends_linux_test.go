package templates

import (
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

// forEachBackend runs "go test" in place for the five Linux back ends, and for
// two again with the polling code that macOS and the BSDs use. One of those also has
// the per-process locks of the BSDs, Solaris and AIX.
func forEachBackend(t *testing.T, tags []string, wantRun string, flags ...string) {
	variants := map[string][]string{}
	for _, b := range port.Host().Backends() {
		variants[b.Kind+"-"+b.Via] = b.Tags()
	}
	variants["named-libc-poll"] = append(slices.Clone(variants["named-libc"]), "sema_poll")
	variants["sysv-syscall-poll-fcntl"] = append(slices.Clone(variants["sysv-syscall"]), "sema_poll", "sema_fcntl")
	tags = append(tags, "sema_permits", "sema_interop")
	for name, variant := range variants {
		if slices.Contains(variant, "sema_libc") {
			variant = append(slices.Clone(variant), "sema_interop_libc")
		}
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				sh := testenv.Shell{T: t, Dir: testenv.Root(), Env: []string{"GORACE=atexit_sleep_ms=0"}}
				if slices.Contains(variant, "sema_libc") || slices.Contains(flags, "-race") {
					sh = sh.With("CGO_ENABLED=1", "CC="+testenv.Need(t, "gcc"))
				}
				out := sh.Run(slices.Concat([]string{"go", "test", "-v", "-count=1", "-timeout=1h", "-tags=" + strings.Join(slices.Concat(variant, tags), ",")}, flags, []string{"./" + scratch.SemaDir})...)
				testenv.Contains(t, out, "--- PASS: "+wantRun)
				for line := range strings.Lines(out) {
					if strings.Contains(line, " operations, ") || strings.Contains(line, "this test needs") {
						t.Log(strings.TrimSpace(line))
					}
				}
			})
		})
	}
}

func TestConformance(t *testing.T) {
	forEachBackend(t, nil, "TestSemaGuardsCounter")
}

// A system that is new to Go takes System V's flags and structures from its own headers.
// Linux stands in for one, with each of two C libraries.
func TestSystemVFromHeaders(t *testing.T) {
	for _, cc := range []string{"gcc", "musl-gcc"} {
		t.Run(cc, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				sh := testenv.Shell{T: t, Dir: testenv.Root()}.With("CGO_ENABLED=1", "CC="+testenv.Need(t, cc))
				tags := append(port.Backend{Kind: port.SysV, Via: port.Libc}.Tags(), "sema_headers", "sema_interop")
				testenv.Contains(t, sh.Run("go", "test", "-v", "-count=1", "-tags="+strings.Join(tags, ","), "./"+scratch.SemaDir), "--- PASS: TestSemaGuardsCounter")
			})
		})
	}
}
