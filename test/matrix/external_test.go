//go:build matrix && linux

package matrix

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

const peerSource = "templates/testdata/peer/peer.c"

// runExternalTests runs the tests that match pattern on a port, with no cgo, and returns their output.
func runExternalTests(t *testing.T, p port.Port, tags, pattern string, env ...string) string {
	sh := shellFor(t, p).With(env...)
	suite := filepath.Join(t.TempDir(), "suite.exe")
	sh.Run("go", "test", "-c", "-vet=off", tagsFlag(p.Backends()[0], "sema_interop", tags), "-o", suite, "./"+scratch.SemaDir)
	return sh.Run(append(runnerFor(t, p), suite, "-test.v", "-test.timeout=10m", "-test.run="+pattern)...)
}

func buildPeer(t *testing.T, cc string) string {
	peer := filepath.Join(t.TempDir(), "peer.exe")
	testenv.Shell{T: t, Dir: testenv.Root()}.Run(testenv.Need(t, cc), "-static", "-o", peer, peerSource)
	return peer
}

// On s390x, which is big-endian, the count and the sleepers of a sem_t swap places.
func TestExternalUnderQemu(t *testing.T) {
	for arch, cc := range map[string]string{"arm64": arm64CC, "s390x": "s390x-linux-gnu-gcc"} {
		p := port.Port{OS: "linux", Arch: arch}
		if !slices.Contains(portsToBuild(t), p) {
			continue
		}
		t.Run(arch, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				peer := strings.Join(append(runnerFor(t, p), buildPeer(t, cc)), "\n")
				testenv.Contains(t, runExternalTests(t, p, "sema_peer", "^TestPeer|^TestSemaExternal", "SEMA_PEER="+peer),
					"--- PASS: TestPeerCrowd/unnamed", "--- PASS: TestPeerCrowd/named", "--- PASS: TestPeerCrowd/sysv")
			})
		})
	}
}

func TestExternalUnderWine(t *testing.T) {
	t.Parallel()
	env := append(testenv.Wine(t), "SEMA_PEER=Z:"+buildPeer(t, "x86_64-w64-mingw32-gcc"))
	testenv.Contains(t, runExternalTests(t, port.Port{OS: "windows", Arch: "amd64"}, "sema_peer", "^TestPeer|^TestSemaExternal", env...),
		"--- PASS: TestPeerCrowd/named", "--- PASS: TestPeerCrowd/refused-unnamed", "--- PASS: TestPeerCrowd/refused-sysv")
}

// A build that cannot reach POSIX semaphores names the way out, and still has System V ones, and sets.
func TestExternalWithoutPOSIXRoute(t *testing.T) {
	for arch, tag := range map[string]string{"386": "sema_interop", "amd64": "sema_interop_libc"} {
		t.Run(arch, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				testenv.Contains(t, runExternalTests(t, port.Port{OS: "linux", Arch: arch}, tag, "^TestSemaExternal|^TestSemaCounts"),
					"--- PASS: TestSemaExternalCounts/refused-unnamed", "--- PASS: TestSemaExternalCounts/refused-named", "--interop=libc", "CGO_ENABLED=1",
					"--- PASS: TestSemaExternalCounts/sysv", "--- PASS: TestSemaCounts")
			})
		})
	}
}
