//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestCounterExample(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Contains(t, testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "run", "./examples/counter"), "8 processes counted to 2000")
	})
}

func TestSharingWithCAndPython(t *testing.T) {
	example := filepath.Join(testenv.Root(), "examples", "interop")
	for _, backend := range []string{"sysv syscall", "named libc", "unnamed libc"} {
		t.Run(backend, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				p, peer := newProject(t), testenv.CompileC(t, testenv.Read(t, filepath.Join(example, "peers", "peer.c")), "-pthread", "-Wall", "-Werror")
				p.semaconf(0, "generate --no-probe --target host "+backendFlags[backend])
				p.write("../main.go", strings.Replace(testenv.Read(t, filepath.Join(example, "main.go")), "github.com/semaconf/semaconf/generated", "user/sema", 1))
				p.Run("go", "build", "-o", "../interop", "..")
				testenv.Contains(t, p.Run("../interop", peer), "C was woken\nGo was woken\n")
				testenv.Contains(t, p.Run("../interop", testenv.Need(t, "python3"), filepath.Join(example, "peers", "peer.py")), "Python was woken\nGo was woken\n")
			})
		})
	}
}

// refuses shows that a set made by one program is left alone by another.
func refuses(t *testing.T, maker, other string) {
	t.Helper()
	sh, path := testenv.Shell{T: t}, filepath.Join(t.TempDir(), "set")
	sh.Run(maker, "create", path)
	testenv.Contains(t, sh.Want(1, other, "post", path).Stdout+sh.Want(1, other, "remove", path).Stdout, "mismatch: true", "this build uses")
	sh.Run(maker, "remove", path)
}

func TestBackendsRefuseEachOther(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		for a := range backendFlags {
			for b := range backendFlags {
				if a == b || strings.HasPrefix(a, "sysv") && strings.HasPrefix(b, "sysv") {
					wake(t, semtool(t, a), semtool(t, b))
				} else {
					refuses(t, semtool(t, a), semtool(t, b))
				}
			}
		}
	})
}
