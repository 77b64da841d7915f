//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestMissingGoIsNamed(t *testing.T) {
	t.Parallel()
	semaconf := testenv.Need(t, "semaconf")
	for _, env := range []string{"PATH=" + t.TempDir(), "GOROOT=/no/such/go"} {
		p := newProject(t).with(env)
		for _, command := range []string{"probe", "bench", "kit --target host -o kit", "inspect set"} {
			o := p.Want(2, append([]string{semaconf}, strings.Fields(command)...)...)
			if testenv.Contains(t, o.Stderr, "needs Go"); strings.Contains(o.Stdout+o.Stderr, "C compiler") {
				t.Errorf("%s with %s blames the C compiler:\n%s%s", command, env, o.Stdout, o.Stderr)
			}
		}
	}
}

func TestCachedProbesAreNeverStale(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		cache, include := t.TempDir(), t.TempDir()
		cc := script(t, `exec gcc -I`+include+` $(cat "$0.flags") "$@"`)
		testenv.Write(t, cc+".flags", "")
		p = p.with("SEMACONF_CACHE="+cache, "CC="+cc)
		p.probe().want(t, "", "works")

		// Neither the compiler's name nor its version changes in these.
		testenv.Write(t, cc+".flags", "-Wl,--wrap=sem_init")
		p.probe().want(t, "unnamed/libc", "unsupported link ENOSYS")
		testenv.Write(t, cc+".flags", "")
		header := testenv.Write(t, filepath.Join(include, "semaphore.h"), "#include_next <semaphore.h>\n#include <errno.h>\n#define sem_init(s, p, n) (errno = ENOSYS, -1)\n")
		p.probe().want(t, "unnamed/libc", "unsupported create ENOSYS")
		testenv.Must(t, os.Remove(header))
		p.probe().want(t, "", "works")

		// A file that the templates no longer have, and a program that is damaged after its build ID.
		modules, _ := filepath.Glob(filepath.Join(cache, "semaconf", "*"))
		testenv.Write(t, filepath.Join(modules[0], "sysv-syscall", "sema", "dropped.go"), "package sema\n\nfunc init() { panic(1) }\n")
		program := filepath.Join(modules[0], "bin", "probe-unnamed-futex-2")
		testenv.Write(t, program, strings.ReplaceAll(testenv.Read(t, program), "works", "wrong"))
		p.probe().want(t, "", "works")
	})
}

func TestKilledRunsLeaveNothing(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		began := time.Now()
		p.semaconf(0, "probe")
		took := time.Since(began)
		for round := range 40 {
			cmd := p.Command("semaconf", "generate", "--target", "host")
			testenv.Must(t, cmd.Start())
			// Wait until a probe is at work.
			for deadline := time.Now().Add(10 * took); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
				if found, _ := filepath.Glob(filepath.Join(os.TempDir(), "semaconf-probe-*", "set")); len(found) > 0 {
					break
				}
			}
			time.Sleep(time.Duration(round%10) * time.Millisecond)
			testenv.Must(t, cmd.Process.Kill())
			_ = cmd.Wait()
			if round%2 == 1 { // The probes die too, as when a container is stopped.
				for _, pid := range testenv.OtherProcesses() {
					if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); strings.Contains(program, "/probe-") {
						_ = syscall.Kill(pid, syscall.SIGKILL)
					}
				}
			}
		}
		time.Sleep(100 * time.Millisecond)
		p.semaconf(0, "generate --target host")
		temps, _ := filepath.Glob("/dev/shm/sem.??????") // Only glibc knew these names.
		for _, temp := range temps {
			testenv.Must(t, os.Remove(temp))
		}
	})
}

func TestFailedRunLeavesAnothersOutput(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for round := range 5 {
		out := fmt.Sprint("new", round, "/sema")
		var wg sync.WaitGroup
		wg.Go(func() { _ = p.Command("semaconf", "generate", "--require=sysv", "--out", out).Run() })
		time.Sleep(time.Duration(round) * 15 * time.Millisecond)
		p.semaconf(0, quickly+" --target host --out "+out)
		wg.Wait()
		p.read(out + "/sema_impl.go")
	}
}
