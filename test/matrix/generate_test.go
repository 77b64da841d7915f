//go:build matrix && linux

package matrix

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

// commandEnv names the semaconf that TestMain built, so that isolated tests use it too.
const commandEnv = "SEMACONF_MATRIX_COMMAND"

func semaconf() string { return os.Getenv(commandEnv) }

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	if semaconf() == "" {
		dir, err := os.MkdirTemp("", "matrix-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if err := os.Setenv(commandEnv, filepath.Join(dir, "semaconf")); err != nil {
			return err
		}
		if out, err := exec.Command("go", "build", "-o", semaconf(), "../../cmd/semaconf").CombinedOutput(); err != nil {
			return fmt.Errorf("building semaconf: %w\n%s", err, out)
		}
	}
	m.Run()
	return nil
}

// newModule returns a Shell in a new module called "user", which has an empty package "sema".
func newModule(t testing.TB) testenv.Shell {
	sh := testenv.Shell{T: t, Dir: t.TempDir()}
	testenv.WriteModule(t, sh.Dir)
	return sh
}

// proof is a made-up result. Some ports get the futex only after one like it.
const proof = `{"type": "semaconf-results", "format": 1, "results": [
	{"target": %q, "kind": %q, "via": %q, "verdict": "works", "runner": "native", "costs": {"timed_wait": true}}]}`

// generate writes a package for p into the module. It has pools, and sets on the back end b.
func generate(module testenv.Shell, p port.Port, b port.Backend, flags ...string) {
	t := module.T
	t.Helper()
	if p.MustProve(b) {
		result := testenv.Write(t, filepath.Join(t.TempDir(), "result.json"), fmt.Sprintf(proof, p, b.Kind, b.Via))
		module.Run(semaconf(), "import", "--out", "sema", result)
	}
	if b.Via == port.Libc {
		flags = append(flags, "--via", port.Libc)
	}
	module.Run(append([]string{semaconf(), "generate", "--no-probe", "--out", "sema", "--target", p.String(), "--require", b.Kind, "--permits"}, flags...)...)
	testenv.Contains(t, testenv.Read(t, filepath.Join(module.Dir, "sema", "sema_impl.go")), p.Code(b).Text)
}

// generateFor is generate for a new module, whose folder it returns.
func generateFor(t testing.TB, p port.Port, b port.Backend, flags ...string) string {
	t.Helper()
	module := newModule(t)
	generate(module, p, b, flags...)
	return module.Dir
}

// buildTests returns a package's test program.
func buildTests(sh testenv.Shell, args ...string) string {
	sh.T.Helper()
	program := filepath.Join(sh.T.TempDir(), "suite.exe")
	sh.Run(append([]string{"go", "test", "-c", "-vet=off", "-o", program}, args...)...)
	return program
}
