//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// wake has one program wait on a set and another post to it.
func wake(t testing.TB, waiter, poster string) {
	t.Helper()
	sh, path := testenv.Shell{T: t}, filepath.Join(t.TempDir(), "set")
	sh.Run(waiter, "create", path)
	cmd := sh.Command(waiter, "wait", path)
	out, err := cmd.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, cmd.Start())
	_, err = out.Read(make([]byte, 1))
	testenv.Must(t, err)
	time.Sleep(20 * time.Millisecond)
	sh.Run(poster, "post", path)
	testenv.Must(t, cmd.Wait())
	sh.Run(poster, "remove", path)
}

func TestEightProcessesOnEachBackend(t *testing.T) {
	t.Parallel()
	for backend := range backendFlags {
		t.Run(backend, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				got := testenv.Shell{T: t}.Run(semtool(t, backend), "race", filepath.Join(t.TempDir(), "set"), "2000")
				if want := backend + " 16000\n"; got != want {
					t.Errorf("got %q, want %q", got, want)
				}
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

func TestStaticBuildNamesCgo(t *testing.T) {
	t.Parallel()
	tool := semtool(t, "named libc", "CGO_ENABLED=0")
	testenv.Contains(t, testenv.Shell{T: t}.Want(1, tool, "create", "set").Stdout, "unsupported: true", "need cgo; build with CGO_ENABLED=1")
}

// withTwoCopies builds a program that imports two generated packages, user/a and user/b.
func (p project) withTwoCopies(flags, program string) string {
	for _, name := range []string{"a", "b"} {
		p.semaconf(0, "generate --no-probe --target host --out ../"+name+" "+flags)
	}
	p.write("../main.go", testenv.Read(p.T, filepath.Join("testdata", program, "main.go")))
	p.Run("go", "build", "-o", "../program", "..")
	return filepath.Join(p.root, "program")
}

func TestFallbackNamesItsCause(t *testing.T) {
	t.Parallel()
	tagged := semtool(t, "unnamed futex", "GOFLAGS=-tags=generate")
	testenv.Contains(t, testenv.Shell{T: t}.Want(1, tagged, "create", "set").Stdout, "unsupported: true", `the build tag "generate"`)
}
