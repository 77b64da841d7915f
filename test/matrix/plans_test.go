//go:build matrix && linux

package matrix

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// A narrow plan leaves out other systems' files, and the tag "generate" leaves out nearly all.
// What remains of each package must still compile, or "go build ./..." would fail for the user.
func TestNarrowPlansBuildOnOtherPorts(t *testing.T) {
	t.Parallel()
	// One module has every plan, so that a port costs only two runs of the go command.
	module := newModule(t)
	for i, plan := range []string{
		"--target linux --permits --interop",
		"--target linux/amd64 --require sysv",
		"--target windows --permits --interop",
		"--target darwin --permits --interop",
		"--target linux,darwin,windows --sets=false --permits",
		"--target linux,darwin --via libc --interop=libc",
	} {
		out := fmt.Sprint("plan", i)
		testenv.Write(t, filepath.Join(module.Dir, out, "doc.go"), "package sema\n")
		module.Run(append([]string{semaconf(), "generate", "--no-probe", "--out", out}, strings.Fields(plan)...)...)
	}
	// With -short, one port stands for each group of systems that share files.
	few := []string{"aix/ppc64", "darwin/arm64", "freebsd/amd64", "js/wasm", "linux/386", "windows/amd64"}
	for _, p := range allPorts(t) {
		if testing.Short() && !slices.Contains(few, p.String()) {
			continue
		}
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			sh := shellFor(t, p)
			sh.Dir = module.Dir
			sh.Run("go", "build", "./...")
			sh.Run("go", "build", "-tags=generate", "./...")
		})
	}
}
