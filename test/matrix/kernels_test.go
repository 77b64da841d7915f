//go:build matrix && kernels && linux

package matrix

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

// qemu-user hands every call to the host's kernel. These boot each port's own.
func TestKernels(t *testing.T) {
	testenv.Need(t, "cpio")
	sh := testenv.Shell{T: t, Dir: testenv.Root()}
	for _, arch := range []string{"386", "arm", "arm64", "mipsle", "mips64le", "ppc64le"} {
		p, runner := port.Port{OS: "linux", Arch: arch}, []string{filepath.Join(sh.Dir, "examples", "kernel-exec", "kernel-exec"), arch}
		t.Run("kit/"+arch, func(t *testing.T) {
			t.Parallel()
			sh, kit := testenv.Shell{T: t, Dir: sh.Dir}, filepath.Join(t.TempDir(), "kit")
			sh.Run(semaconf(), "kit", "--out", "generated", "--target", p.String(), "-o", kit)
			out := sh.Run(append(runner, kit, "--timeout=2m")...)
			results, err := probe.Decode(out)
			testenv.Must(t, err)
			for _, r := range results {
				if !p.NeedsCgo(r.Backend()) && (r.Verdict != probe.Works || r.Runner != "kernel-exec" || !r.Emulated) {
					t.Fatalf("got %+v, want an emulated pass", r)
				}
			}
			if os.Getenv("SEMACONF_RECORD") != "" {
				sh.Run(semaconf(), "import", "--out", "generated", "--replace", testenv.Write(t, kit+".json", out))
			}
		})
		t.Run("suite/"+arch, func(t *testing.T) {
			t.Parallel()
			for _, b := range p.Backends() {
				if !p.NeedsCgo(b) {
					conform(shellFor(t, p), runner, p, b)
				}
			}
		})
		t.Run("truncation/"+arch, func(t *testing.T) {
			t.Parallel()
			sh := shellFor(t, p)
			suite := buildTests(sh, "./"+source.Templates+"/file")
			testenv.Contains(t, sh.Run(append(runner, suite, "-test.v", "-test.run=^TestShield")...), "--- PASS: TestShieldCatchesTruncation")
		})
	}
}
