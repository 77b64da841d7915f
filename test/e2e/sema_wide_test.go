//go:build linux && wide

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestWideTwoCopiesInOneProgramGetOneSet(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"unnamed futex", "sysv syscall", "named libc"} {
		t.Run(backend, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				testenv.Contains(t, p.Run(p.withTwoCopies(backendFlags[backend], "twosets"), "/dev/shm/set"), "one set, 1500 times")
			})
		})
	}
}

func TestWideSharingWithCAndPython(t *testing.T) {
	t.Parallel()
	example := filepath.Join(testenv.Root(), "test", "e2e", "testdata", "identity")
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

const tryExternals = `package main

import (
	"errors"
	"fmt"
	"os"

	"user/sema"
)

func main() {
	_, unnamed := sema.InitUnnamed(make([]byte, 64), 0)
	_, sysv := sema.OpenSysV(0, -1)
	set, err := sema.Create(os.Args[1], sema.Config{})
	if err != nil {
		panic(err)
	}
	fmt.Println("set:", set.Close(), sema.Remove(os.Args[1]))
	fmt.Println("unnamed:", errors.Is(unnamed, errors.ErrUnsupported), unnamed)
	fmt.Println("sysv:", errors.Is(sysv, errors.ErrUnsupported), sysv)
}
`

// The lock's verdict on the C library counts only on the route that calls it,
// "never" counts on every route, and sets go on working without cgo.
func TestWideInteropRefusals(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	p := newProject(t)
	testenv.Write(t, filepath.Join(p.root, "main.go"), tryExternals)
	p.write("platforms.yaml", "platforms:\n  linux:\n    never: [sysv]\n")
	run := func(flag string, cgo int, says ...string) {
		t.Helper()
		p.semaconf(0, "generate --no-probe --target host "+flag)
		out := p.with(fmt.Sprint("CGO_ENABLED=", cgo)).Run("go", "run", "..", filepath.Join(t.TempDir(), "set"))
		testenv.Contains(t, out, append(says, "set: <nil> <nil>", "sysv: true", "ruled out by platforms.yaml")...)
	}
	run("--interop=libc", 1, "unnamed: false <nil>", "use an unnamed semaphore (with cgo) or a named")
	testenv.Contains(t, p.read("sema_link_pthread.go"), "&& cgo")
	run("--interop=libc", 0, "unnamed: true", "CGO_ENABLED=1")

	p.write("semaconf.lock", p.read("semaconf.lock")+host+" unnamed libc unsupported probed runner=native step=create errno=ENOSYS\n")
	run("--interop=libc", 1, "unnamed: true", "by a probe", "ENOSYS", "use a named semaphore")
	run("--interop", 0, "unnamed: false <nil>")
}

func TestWideTwoCopiesInOneProgramShareAPool(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Contains(t, p.Run(p.withTwoCopies("--permits", "twopools"), "/dev/shm/pool"), "held: <nil> true true\nstill held: true\ndone: <nil> <nil> <nil>\n")
	})
}
