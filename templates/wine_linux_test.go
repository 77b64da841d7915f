//go:build wide && amd64

package templates

import (
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// These packages have tests that only Windows builds.
func TestWideWindowsPackages(t *testing.T) {
	t.Parallel()
	sh := testenv.Shell{T: t, Env: testenv.Wine(t)}.With("GOOS=windows", "CGO_ENABLED=0")
	testenv.Contains(t, sh.Run("go", "test", "-v", "-count=1", "-exec=wine", "./internal/file", "./internal/win32"),
		"--- PASS: TestBrieflyHeldFileIsWaitedFor ", "--- PASS: TestRemoveOfHeldFileGivesTheCause ", "--- PASS: TestPrivateSetNamesItsUser ")
}
