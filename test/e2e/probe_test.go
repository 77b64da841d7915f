//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// probing runs body in isolation, which also shows that no probe leaves anything.
func probing(t *testing.T, body func(t *testing.T, p project)) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Need(t, "gcc")
		body(t, newProject(t))
	})
}

func script(t testing.TB, body string) string {
	return testenv.Write(t, filepath.Join(t.TempDir(), "script"), "#!/bin/sh\n"+body+"\n")
}

func TestLibcThatMisbehaves(t *testing.T) {
	for name, c := range map[string]struct{ source, match, verdict string }{
		"sem_init fails as on macOS": {testenv.MacSemInit, "unnamed/libc", "unsupported create ENOSYS"},
		"sem_init shares nothing":    {testenv.PrivateSemInit, "unnamed/libc", "broken wake ETIMEDOUT"},
		"sem_init is out of room":    {`int sem_init(sem_t *s, int p, unsigned n) { errno = ENOSPC; return -1; }`, "unnamed/libc", "blocked create ENOSPC"},
		"sem_init ignores the count": {`int sem_init(sem_t *s, int p, unsigned n) {
			return ((int (*)(sem_t *, int, unsigned))dlsym(RTLD_NEXT, "sem_init"))(s, p, 1); }`, "unnamed/libc", "broken try-at-zero"},
		"semtimedop is missing":    {`int semtimedop() { errno = ENOSYS; return -1; }`, "sysv/libc", "unsupported timed-wait ENOSYS"},
		"semtimedop does not wait": {`int semtimedop() { errno = EAGAIN; return -1; }`, "sysv/libc", "broken timed-wait"},
		"SETVAL does nothing": {`int semctl(int id, int n, int cmd, void *arg) {
			return cmd == 16 ? 0 : ((int (*)(int, int, int, ...))dlsym(RTLD_NEXT, "semctl"))(id, n, cmd, arg); }`, "sysv/libc", "broken reset"},
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				p.with(testenv.Preload(t, c.source)).probe().want(t, c.match, c.verdict)
				p.probe().want(t, "", "works") // A verdict does not outlive its cause.
			})
		})
	}
}

// The probe cannot clear up after a call that fails, so the test does.
func TestRemovalIsProbedByItsEffect(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.with(testenv.Preload(t, `int sem_unlink(const char *name) { return 0; }`)).probe().want(t, "named/libc", "broken remove")
		left, _ := filepath.Glob("/dev/shm/*")
		for _, file := range left {
			testenv.Must(t, os.Remove(file))
		}
	})
}

func TestSystemCallFilters(t *testing.T) {
	for name, c := range map[string]struct{ action, calls, verdict string }{
		"a jail":            {"SECCOMP_RET_ERRNO | ENOSYS", "semget", "unsupported create ENOSYS"},
		"a later call":      {"SECCOMP_RET_ERRNO | ENOSYS", "semop semtimedop", "unsupported try-at-zero ENOSYS"},
		"a sandbox":         {"SECCOMP_RET_ERRNO | EPERM", "semget", "blocked create EPERM"},
		"a trap":            {"SECCOMP_RET_TRAP", "semget", "unsupported create SIGSYS"},
		"a killed process":  {"SECCOMP_RET_KILL_PROCESS", "semget", "unsupported create SIGSYS"},
		"killed with a set": {"SECCOMP_RET_KILL_PROCESS", "semop semtimedop", "unsupported try-at-zero SIGSYS"},
		"a killed thread":   {"SECCOMP_RET_KILL_THREAD", "semop semtimedop", "blocked try-at-zero ETIMEDOUT"},
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				p.probe("--timeout=3s", "--exec", testenv.Seccomp(t, c.action, strings.Fields(c.calls)...)).want(t, "sysv", c.verdict)
			})
		})
	}
}

func TestMachineStateIsNotAVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		setUp                func(t *testing.T)
		match, verdict, says string
	}{
		"no sets left":    {func(t *testing.T) { testenv.SetSysVLimits(t, "32000 1024000000 500 0") }, "sysv", "blocked create ENOSPC", "SEMMNI"},
		"all limits zero": {func(t *testing.T) { testenv.SetSysVLimits(t, "0 0 0 0") }, "sysv", "blocked create EINVAL", "SEMMSL"},
		"one set left":    {func(t *testing.T) { testenv.SetSysVLimits(t, "60 60 100 1") }, "", "works", ""},
		"no shm":          {func(t *testing.T) { testenv.HideShm(t) }, "named/libc", "blocked create ENOENT", "/dev/shm"},
		"read-only shm":   {func(t *testing.T) { testenv.Mount(t, "/dev/shm", syscall.MS_RDONLY, "") }, "named/libc", "blocked create EROFS", "/dev/shm"},
		"full shm": {func(t *testing.T) {
			testenv.Mount(t, "/dev/shm", 0, "size=4k")
			testenv.Fill(t, "/dev/shm")
		}, "named/libc", "blocked create ENOSPC", "/dev/shm"},
		"no TMPDIR": {func(t *testing.T) { t.Setenv("TMPDIR", "/no/such") }, "", "blocked create ENOENT", "TMPDIR"},
		"a noexec cache": {func(t *testing.T) {
			dir := t.TempDir()
			testenv.Mount(t, dir, syscall.MS_NOEXEC, "")
			t.Setenv("SEMACONF_CACHE", dir)
		}, "", "skipped start EACCES", "SEMACONF_CACHE"},
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				c.setUp(t)
				p.probe().want(t, c.match, c.verdict, c.says)
			})
		})
	}
}

func TestNoVerdictLineNoVerdict(t *testing.T) {
	for name, c := range map[string]struct{ runner, verdict, says string }{
		"silence":        {"exit 0", "skipped start", "did not start"},
		"a loader error": {"echo 'libc.so.7: not found' >&2; exit 127", "skipped start", "libc.so.7"},
		"a lone verdict": {`echo 'semaconf-probe verdict "works"'`, "skipped start", "did not start"},
		"half a report":  {`"$@" | head -n 4`, "blocked create-again", "no verdict"},
		"another port":   {`"$@" | sed s/linux/plan9/`, "skipped start", "plan9"},
		"a flood":        {"exec yes", "blocked start EFBIG", "KiB"},
		"a hang":         {"sleep 1000 & sleep 1000", "blocked start ETIMEDOUT", "--timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				timeout := "1m"
				if name == "a hang" {
					timeout = "200ms"
				}
				p.probe("--write", "--timeout", timeout, "--exec", script(t, c.runner)).want(t, "", c.verdict, c.says)
				p.wantFiles(map[string]string{"doc.go": "package sema\n"})
			})
		})
	}
}

// stuckInSemtimedop holds the libc System V probe at a step where it has a set.
const stuckInSemtimedop = "#include <unistd.h>\nint semtimedop() { for (;;) pause(); }"

func TestNothingIsLeftBehind(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		stuck := p.with(testenv.Preload(t, stuckInSemtimedop))
		stuck.probe("--timeout=2s").want(t, "sysv/libc", "blocked timed-wait ETIMEDOUT")
		p.with(testenv.Preload(t, "#include <signal.h>\nint semtimedop() { raise(SIGKILL); }")).probe().want(t, "sysv/libc", "blocked timed-wait SIGKILL")

		// Under nohup, or in a script's background, these come ignored, and semaconf
		// keeps them so. Catching them here gives its process the default instead.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGHUP)
		for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
			cmd := stuck.Command("semaconf", "probe", "--timeout=3s")
			testenv.Must(t, cmd.Start())
			for len(testenv.SysVSets(t)) == 0 {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(200 * time.Millisecond)
			testenv.Must(t, cmd.Process.Signal(sig))
			// After SIGKILL it is the probe's own watchdog that clears up, later.
			if _ = cmd.Wait(); sig != syscall.SIGKILL && (cmd.ProcessState.ExitCode() != 2 || len(testenv.SysVSets(t)) > 0) {
				t.Errorf("after %v: %v, and the sets %v", sig, cmd.ProcessState, testenv.SysVSets(t))
			}
		}
	})
}

func TestToolchainsNeverMakeAFalseNo(t *testing.T) {
	for name, c := range map[string]struct {
		env            func(t *testing.T) []string
		match, verdict string
	}{
		"no compiler":       {func(*testing.T) []string { return []string{"CC=/no/such/cc"} }, "libc", "skipped build"},
		"a broken compiler": {func(*testing.T) []string { return []string{"CC=false"} }, "libc", "skipped build"},
		"hostile flags": {func(*testing.T) []string {
			return []string{"CGO_CFLAGS=-Werror -std=c89 -pedantic", "CGO_LDFLAGS=-lnosuch", "CGO_CPPFLAGS=-Dsem_init=nope", "GOFLAGS=-race", "CGO_ENABLED=0"}
		}, "", "works"},
		"several words that need the user's flags": {func(t *testing.T) []string {
			cc := testenv.Write(t, filepath.Join(t.TempDir(), "my cc"), "#!/bin/sh\ncase \"$*\" in *-DSYSROOT*) exec \"$@\";; esac\nexit 1\n")
			return []string{fmt.Sprintf("CC='%s' gcc", cc), "CGO_CFLAGS=-DSYSROOT", "CGO_LDFLAGS=-DSYSROOT"}
		}, "", "works"},
		"no such symbol": {func(*testing.T) []string { return []string{"CC=gcc -Wl,--wrap=sem_init"} }, "unnamed/libc", "unsupported link ENOSYS"},
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) { p.with(c.env(t)...).probe().want(t, c.match, c.verdict) })
		})
	}
}

func TestFindsLinkFlags(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		// With this compiler, sem_open links only beside -lrt.
		p = p.with("CC=" + script(t, `case " $* " in *" -lrt "*) exec gcc "$@";; esac; exec gcc -Wl,--wrap=sem_open "$@"`))
		testenv.Contains(t, p.semaconf(0, "generate --target host --require named").Stdout, "named via libc on "+host+"... works (with -lrt)")
		testenv.Contains(t, fmt.Sprint(p.files()), "#cgo LDFLAGS: -lrt", "#cgo LDFLAGS: -pthread")
		tool := p.buildSemtool(filepath.Join(p.root, "semtool"))
		wake(t, tool, tool)
	})
}

func TestNoBackendWorks(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p = p.with("CC=false")
		runner := script(t, `"$@" | sed 's/verdict "works"/verdict "broken"/'`)
		testenv.Contains(t, p.semaconf(1, "probe --exec "+runner).Stderr, "no back end works on "+host)
		testenv.Contains(t, p.semaconf(0, "probe --target darwin/arm64,plan9/386").Stdout, "Skipped 1 port that nothing here can run")
	})
}

func TestCostsMatchProc(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		const n = 1000
		sizeofSemT := p.Run(testenv.CompileC(t, "#include <semaphore.h>\n#include <stdio.h>\nint main(void) { printf(\"%zu\", sizeof(sem_t)); }"))
		for name, r := range p.probe() {
			// The set's own file takes one descriptor and one mapping.
			want := fmt.Sprintln(1+n*r.Costs.Descriptors, 1+n*r.Costs.Mappings, r.Costs.SysVSets)
			if got := p.Run(semtool(t, r.Kind+" "+r.Via), "costs", filepath.Join(p.root, "set"), fmt.Sprint(n)); got != want {
				t.Errorf("%s: /proc shows %q descriptors, mappings and sets; the probe's costs give %q", name, got, want)
			}
			if r.Via == "libc" && r.Kind != "sysv" && fmt.Sprint(r.Costs.Bytes) != sizeofSemT {
				t.Errorf("%s: %d bytes, but C says %s", name, r.Costs.Bytes, sizeofSemT)
			}
		}
	})
}
