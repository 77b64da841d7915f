package templates

import (
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/rig"
	"github.com/semaconf/semaconf/internal/source"
)

// forEachBackend runs "go test" in place for the five Linux back ends, and for
// two again with the polling code that macOS and the BSDs use.
func forEachBackend(t *testing.T, tags []string, wantRun string, flags ...string) {
	variants := [][]string{{"sema_sysv", "sema_poll"}, {"sema_named", "sema_libc", "sema_poll"}}
	for _, b := range port.Host().Backends() {
		variants = append(variants, source.Tags(b, nil))
	}
	for _, variant := range variants {
		t.Run(strings.ReplaceAll(strings.Join(variant, "-"), "sema_", ""), func(t *testing.T) {
			rig.Isolate(t, func(t *testing.T) {
				sh := rig.Shell{T: t, Dir: rig.Root(), Env: []string{"GORACE=atexit_sleep_ms=0"}}
				if slices.Contains(variant, "sema_libc") || slices.Contains(flags, "-race") {
					sh = sh.With("CGO_ENABLED=1", "CC="+rig.Need(t, "gcc"))
				}
				out := sh.Run(slices.Concat([]string{"go", "test", "-v", "-count=1", "-timeout=1h", "-tags=" + strings.Join(append(variant, tags...), ",")}, flags, []string{"./" + source.Sema})...)
				rig.Contains(t, out, "--- PASS: "+wantRun)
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
