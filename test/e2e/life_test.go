//go:build linux

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// withTwoCopies builds a program that imports two generated packages, user/a and user/b.
func (p project) withTwoCopies(flags, program string) string {
	for _, name := range []string{"a", "b"} {
		p.semaconf(0, "generate --no-probe --target host --out ../"+name+" "+flags)
	}
	p.write("../main.go", testenv.Read(p.T, filepath.Join("testdata", program, "main.go")))
	p.Run("go", "build", "-o", "../program", "..")
	return filepath.Join(p.root, "program")
}

func TestTwoCopiesInOneProgramGetOneSet(t *testing.T) {
	for _, backend := range []string{"unnamed futex", "sysv syscall", "named libc"} {
		t.Run(backend, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				testenv.Contains(t, p.Run(p.withTwoCopies(backendFlags[backend], "twosets"), "/dev/shm/set"), "one set, 1500 times")
			})
		})
	}
}

func TestFallbackNamesItsCause(t *testing.T) {
	t.Parallel()
	tagged := semtool(t, "unnamed futex", "GOFLAGS=-tags=generate")
	testenv.Contains(t, testenv.Shell{T: t}.Want(1, tagged, "create", "set").Stdout, "unsupported: true", `the build tag "generate"`)
}
