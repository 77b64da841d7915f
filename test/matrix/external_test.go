//go:build matrix && linux

package matrix

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

const peerSource = "templates/testdata/peer/peer.c"

// runExternalTests runs the conformance tests that match pattern on a port, with no cgo, and returns their output.
func runExternalTests(t *testing.T, p port.Port, interop, pattern string, env ...string) string {
	sh := shellFor(t, p).With(env...)
	sh.Dir = generateFor(t, p, p.Backends()[0], "--tests", interop)
	return sh.Run(append(runnerFor(t, p), buildTests(sh, "./sema"), "-test.v", "-test.timeout=10m", "-test.run="+pattern)...)
}

// runPeerTests runs the tests against a C program on a port, with no cgo, and returns their output. They
// import the templates' top folder, which has back ends for few ports, so a generated one is laid over it.
func runPeerTests(t *testing.T, p port.Port, env ...string) string {
	replace, dir := map[string]string{}, filepath.Join(generateFor(t, p, p.Backends()[0], "--interop"), "sema")
	for _, f := range source.In(source.Top) {
		replace[f.Path()] = ""
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	testenv.Must(t, err)
	for _, file := range files {
		code := strings.ReplaceAll(testenv.Read(t, file), `"user/sema/internal/`, `"`+source.Module+"/"+source.Templates+"/")
		replace[source.Top+"/"+filepath.Base(file)] = testenv.Write(t, file, code)
	}
	data, err := json.Marshal(map[string]any{"Replace": replace})
	testenv.Must(t, err)
	overlay := testenv.Write(t, filepath.Join(dir, "overlay.json"), string(data))

	sh := shellFor(t, p).With(env...)
	suite := buildTests(sh, "-overlay", overlay, "-tags=sema_peer", "./"+source.Templates+"/peers")
	// qemu-user gives a wrong address with SIGBUS, so a waiter that touches a truncated
	// file dies there. TestKernels shows on real kernels that the fault is caught.
	const truncation = "TestPeerRemovalEndsSleep/truncate"
	return sh.Run(append(runnerFor(t, p), suite, "-test.v", "-test.timeout=10m", "-test.skip="+truncation)...)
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
				testenv.Contains(t, runPeerTests(t, p, "SEMA_PEER="+peer),
					"--- PASS: TestPeerCrowd/unnamed", "--- PASS: TestPeerCrowd/named", "--- PASS: TestPeerCrowd/sysv")
				testenv.Contains(t, runExternalTests(t, p, "--interop", "^TestSemaExternal"),
					"--- PASS: TestSemaExternalCounts/unnamed", "--- PASS: TestSemaExternalCounts/named", "--- PASS: TestSemaExternalCounts/sysv")
			})
		})
	}
}

func TestExternalUnderWine(t *testing.T) {
	t.Parallel()
	p := port.Port{OS: "windows", Arch: "amd64"}
	env := append(testenv.Wine(t), "SEMA_PEER=Z:"+buildPeer(t, "x86_64-w64-mingw32-gcc"))
	testenv.Contains(t, runPeerTests(t, p, env...),
		"--- PASS: TestPeerCrowd/named", "--- PASS: TestPeerCrowd/refused-unnamed", "--- PASS: TestPeerCrowd/refused-sysv")
	testenv.Contains(t, runExternalTests(t, p, "--interop", "^TestSemaExternal", env...), "--- PASS: TestSemaExternalCounts/named")
}

// A build that cannot reach POSIX semaphores names the way out, and still has System V ones, and sets.
func TestExternalWithoutPOSIXRoute(t *testing.T) {
	for arch, interop := range map[string]string{"386": "--interop", "amd64": "--interop=libc"} {
		t.Run(arch, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				testenv.Contains(t, runExternalTests(t, port.Port{OS: "linux", Arch: arch}, interop, "^TestSemaExternal|^TestSemaCounts"),
					"--- PASS: TestSemaExternalCounts/refused-unnamed", "--- PASS: TestSemaExternalCounts/refused-named", "--interop=libc", "CGO_ENABLED=1",
					"--- PASS: TestSemaExternalCounts/sysv", "--- PASS: TestSemaCounts")
			})
		})
	}
}
