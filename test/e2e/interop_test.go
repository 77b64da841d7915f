//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/rig"
)

func TestCounterExample(t *testing.T) {
	rig.Isolate(t, func(t *testing.T) {
		rig.Contains(t, rig.Shell{T: t, Dir: rig.Root()}.Run("go", "run", "./examples/counter"), "8 processes counted to 2000")
	})
}

func TestSharingWithCAndPython(t *testing.T) {
	example := filepath.Join(rig.Root(), "examples", "interop")
	for _, backend := range []string{"sysv syscall", "named libc", "unnamed libc"} {
		t.Run(backend, func(t *testing.T) {
			rig.Isolate(t, func(t *testing.T) {
				p, peer := newProject(t), rig.CompileC(t, rig.Read(t, filepath.Join(example, "peers", "peer.c")), "-pthread", "-Wall", "-Werror")
				p.semaconf(0, "generate --no-probe --target host "+backendFlags[backend])
				p.write("../main.go", strings.Replace(rig.Read(t, filepath.Join(example, "main.go")), "github.com/semaconf/semaconf/generated", "user/sema", 1))
				p.Run("go", "build", "-o", "../interop", "..")
				rig.Contains(t, p.Run("../interop", peer), "C was woken\nGo was woken\n")
				rig.Contains(t, p.Run("../interop", rig.Need(t, "python3"), filepath.Join(example, "peers", "peer.py")), "Python was woken\nGo was woken\n")
			})
		})
	}
}

// refuses shows that a set made by one program is left alone by another.
func refuses(t *testing.T, maker, other string) {
	t.Helper()
	sh, path := rig.Shell{T: t}, filepath.Join(t.TempDir(), "set")
	sh.Run(maker, "create", path)
	rig.Contains(t, sh.Want(1, other, "post", path).Stdout+sh.Want(1, other, "remove", path).Stdout, "mismatch: true", "this build uses")
	sh.Run(maker, "remove", path)
}

func TestBackendsRefuseEachOther(t *testing.T) {
	rig.Isolate(t, func(t *testing.T) {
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
