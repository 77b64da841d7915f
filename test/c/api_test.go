//go:build linux

package c

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/testenv"
)

// These tests run testdata/conformance, the suite for sema.h.

var unixKinds = []string{"unnamed", "sysv", "named"}

// buildSuite compiles the suite with a command, which has the compiler and its flags.
func buildSuite(t *testing.T, kind, command string) string {
	folder, out, cc := filepath.Join(example, "semaphores"), t.TempDir(), strings.Fields(command)
	testenv.Need(t, cc[0])
	sh := testenv.Shell{T: t}
	object, suite := filepath.Join(out, "sema_impl.o"), filepath.Join(out, "suite.exe")
	sh.Run(slices.Concat(cc, []string{"-fsanitize-coverage=trace-pc", "-DSEMACONF_NO_CONFIG", "-D" + cformat.Macro(kind), "-c", "-o", object, folder + "/sema_impl.c"})...)
	link := slices.Concat(cc, []string{"-I", folder, "-o", suite, "testdata/conformance/suite.c", object})
	if kind != "win32" {
		link = append(link, "-pthread")
	}
	sh.Run(link...)
	return suite
}

// wantPassed runs the suite in the project's folder, where it must leave nothing. Isolate looks for the system's objects.
func (p project) wantPassed(command ...string) {
	p.T.Helper()
	if users, _ := os.ReadFile("/proc/self/uid_map"); os.Geteuid() == 0 && !strings.HasSuffix(strings.TrimSpace(string(users)), " 1") || os.Getenv("CI") != "" {
		testenv.Must(p.T, os.Chmod(p.Dir, 0o777|os.ModeSticky))
		p = p.with("HAS_SECOND_USER=1")
	} else {
		p.T.Log("the checks as a second user need root, and are left out")
	}
	o := p.Want(0, append([]string{"timeout", "180"}, command...)...)
	if !strings.HasSuffix(strings.TrimSpace(o.Stdout), "passed") || strings.Contains(o.Stdout, "FAIL") || o.Stderr != "" {
		p.T.Errorf("the suite says:\n%s%s", o.Stdout, o.Stderr)
	}
	p.T.Log(oneLine(o.Stdout))
	testenv.WantFiles(p.T, p.Dir, map[string]string{})
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, kind := range unixKinds {
		t.Run(kind, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) { p.wantPassed(buildSuite(t, kind, "gcc")) })
		})
	}
}
