//go:build amd64 || arm64

package templates

import (
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/testenv"
)

// TestExternalWithC builds the peers, and runs the tests that need them on each route that the host has.
func TestExternalWithC(t *testing.T) {
	for name, c := range map[string]struct{ cc, interop, wantRun string }{
		"glibc-direct": {"gcc", config.InteropDefault, "TestPeerPython"},
		"glibc-cgo":    {"gcc", config.InteropLibc, "TestPeerOrder/named"},
		"musl-cgo":     {"musl-gcc", config.InteropLibc, "TestPeerKey"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				sh := inCheckout(t)
				sources := filepath.Join(sh.Dir, "templates", "testdata", "peer")
				build := func(cc string) string {
					peer := filepath.Join(t.TempDir(), "peer")
					sh.Run(testenv.Need(t, cc), "-o", peer, filepath.Join(sources, "peer.c"), "-pthread")
					return peer
				}
				sh = sh.With("SEMA_PEER=" + build(c.cc))
				v, tags := variants()["unnamed-futex"], []string{"sema_peer"}
				if c.cc == "musl-gcc" {
					tags = append(tags, "sema_peer_musl")
				}
				if c.interop == config.InteropLibc {
					v.interop, v.cc = c.interop, c.cc
				} else {
					tags = append(tags, "sema_peer_native")
					sh = sh.With("CGO_ENABLED=0", "SEMA_PEER_MUSL="+build("musl-gcc"), "SEMA_PEER_PYTHON="+testenv.Need(t, "python3")+"\n"+filepath.Join(sources, "peer.py"))
				}
				wantPassed(t, v.goTest(sh, tags, peersPackage), c.wantRun, "TestPeerCrowd/unnamed", "TestPeerCrowd/named", "TestPeerCrowd/sysv")
			})
		})
	}
}
