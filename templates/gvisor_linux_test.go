package templates

import (
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/testenv"
)

// gVisor is a second kernel for Linux's calls. In /tmp it gives each name of a file its
// own locks and futexes, and after a signal it restarts a sleep that Linux would end.
func TestUnderGVisor(t *testing.T) {
	t.Parallel()
	runsc := testenv.Need(t, "runsc")
	v := variants()["unnamed-futex"]
	v.interop, v.cc = config.InteropLibc, "gcc"
	suite := filepath.Join(t.TempDir(), "suite")
	v.goTest(inCheckout(t), nil, "-c", "-o", suite, topPackage)

	for _, name := range []string{"TestSemaPoolServesInOrder", "TestSemaPoolGuardsCounters", "TestSemaPeerWakesSleeper", "TestSemaExternalCancelLosesNoCount", "TestSemaExternalCloseUnderWaiters"} {
		t.Run(name, func(t *testing.T) {
			sandbox := []string{runsc, "--rootless", "--network=none", "--platform=ptrace", "do"}
			out := inCheckout(t).With("TMPDIR=/tmp").Run(append(sandbox, suite, "-test.v", "-test.timeout=1m", "-test.run=^"+name+"$")...)
			wantPassed(t, out, name)
		})
	}
}
