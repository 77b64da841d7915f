package detect

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// Probes of real kernels, limits and compilers are in test/e2e.

func TestBadArguments(t *testing.T) {
	for _, target := range []string{"", "linux", "linx/amd64", "linux/amd64/v3"} {
		if _, err := Probe(t.Context(), target, Options{}); err == nil {
			t.Errorf("target %q was accepted", target)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Probe(ctx, "host", Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, want context.Canceled", err)
	}
}

// With no go command on PATH, any attempt to build would show.
func TestNothingIsBuiltThatCannotRun(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	results, err := Probe(t.Context(), "aix/ppc64", Options{})
	testenv.Must(t, err)
	if len(results) != 3 {
		t.Fatalf("%d results, want 3", len(results))
	}
	for _, r := range results {
		if r.Verdict != Skipped || r.Step != "start" || !strings.Contains(r.Detail, "go_aix_ppc64_exec") {
			t.Errorf("got %+v, want it skipped for want of a runner", r)
		}
	}
}
