//go:build matrix && linux

package matrix

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// The output promises to work with Go 1.21, whose standard library is smaller than today's,
// and in a module whose go line is 1.18.
func TestOutputWithGo121(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		goCommand := os.Getenv("SEMACONF_GO121")
		if goCommand == "" {
			testenv.Lacks(t, "a Go 1.21 command, named in SEMACONF_GO121")
		}
		dir := t.TempDir()
		testenv.Write(t, filepath.Join(dir, "go.mod"), "module old\n\ngo 1.18\n")
		old := testenv.Shell{T: t, Dir: dir, Env: []string{"GOROOT=", "GOTOOLCHAIN=local", "GOFLAGS=", "CGO_ENABLED=0"}}
		testenv.Contains(t, old.Run(goCommand, "version"), "go1.21")
		for _, plan := range [][2]string{{"sysv", "--interop"}, {"named", "--interop=libc"}, {"unnamed", "--interop"}} {
			kind, interop := plan[0], plan[1]
			testenv.Shell{T: t, Dir: dir}.Run(semaconf(), "generate", "--no-probe", "--tests", "--permits", interop, "--prefer", kind, "--package", "sema", "--out", dir)
			sh := old
			if kind == "named" {
				sh = old.With("CGO_ENABLED=1", "CC="+testenv.Need(t, "gcc"))
			}
			testenv.Contains(t, sh.Run(goCommand, "test", "-v", "-count=1", "-vet=off", "."), "--- PASS: TestSemaGuardsCounter")
		}
		for _, goos := range []string{"darwin", "windows"} {
			old.With("GOOS="+goos, "GOARCH=amd64").Run(goCommand, "build", "./...")
		}
	})
}
