//go:build amd64 || arm64

package templates

import (
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

// TestExternalWithC builds the peers, and runs the tests that need them on each route that the host has.
func TestExternalWithC(t *testing.T) {
	for name, c := range map[string]struct{ cc, cgo, tag, run, wantRun string }{
		"glibc-direct": {"gcc", "0", "sema_peer_native", "^TestPeer", "TestPeerPython"},
		"glibc-cgo":    {"gcc", "1", "sema_interop_libc", "^TestPeer", "TestPeerKey"},
		"musl-cgo":     {"musl-gcc", "1", "sema_interop_libc", "^TestPeer|^TestSemaExternal", "TestSemaExternalCounts/named"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				sh := testenv.Shell{T: t, Dir: testenv.Root()}
				sources := filepath.Join(sh.Dir, "templates", "testdata", "peer")
				build := func(cc string) string {
					peer := filepath.Join(t.TempDir(), "peer")
					sh.Run(testenv.Need(t, cc), "-o", peer, filepath.Join(sources, "peer.c"), "-pthread")
					return peer
				}
				sh = sh.With("CGO_ENABLED="+c.cgo, "CC="+c.cc, "SEMA_PEER="+build(c.cc))
				if c.tag == "sema_peer_native" {
					sh = sh.With("SEMA_PEER_MUSL="+build("musl-gcc"), "SEMA_PEER_PYTHON="+testenv.Need(t, "python3")+"\n"+filepath.Join(sources, "peer.py"))
				}
				out := sh.Run("go", "test", "-v", "-count=1", "-vet=off", "-tags=sema,sema_futex,sema_interop,sema_peer,"+c.tag, "-run="+c.run, "./"+scratch.SemaDir)
				testenv.Contains(t, out, "--- PASS: "+c.wantRun, "--- PASS: TestPeerCrowd/unnamed", "--- PASS: TestPeerCrowd/named", "--- PASS: TestPeerCrowd/sysv")
			})
		})
	}
}
