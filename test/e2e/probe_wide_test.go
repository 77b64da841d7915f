//go:build linux && wide

package e2e

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestWideLibcThatMisbehaves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, match, verdict string }{
		"sem_init fails as on macOS": {testenv.MacSemInit, "unnamed/libc", "unsupported create ENOSYS"},
		"sem_init shares nothing":    {testenv.PrivateSemInit, "unnamed/libc", "broken wake ETIMEDOUT"},
		"sem_init is out of room":    {`int sem_init(sem_t *s, int p, unsigned n) { errno = ENOSPC; return -1; }`, "unnamed/libc", "blocked create ENOSPC"},
		"sem_init ignores the count": {`int sem_init(sem_t *s, int p, unsigned n) {
			return ((int (*)(sem_t *, int, unsigned))dlsym(RTLD_NEXT, "sem_init"))(s, p, 1); }`, "unnamed/libc", "broken try-at-zero"},
		"semtimedop is missing":    {`int semtimedop() { errno = ENOSYS; return -1; }`, "sysv/libc", "unsupported timed-wait ENOSYS"},
		"semtimedop does not wait": {`int semtimedop() { errno = EAGAIN; return -1; }`, "sysv/libc", "broken timed-wait"},
		"semtimedop does not wait, but a busy machine holds up some calls": {`#include <unistd.h>
			int semtimedop() { static int calls; if (++calls % 20 == 0) usleep(5000); errno = EAGAIN; return -1; }`, "sysv/libc", "broken timed-wait"},
		"signals cut every second sleep short": {`int semtimedop(int id, void *ops, unsigned long n, void *limit) {
			static int calls; if (calls++ % 2) { errno = EINTR; return -1; }
			return ((int (*)(int, void *, unsigned long, void *))dlsym(RTLD_NEXT, "semtimedop"))(id, ops, n, limit); }`, "sysv/libc", "works"},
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

func TestWideSystemCallFilters(t *testing.T) {
	t.Parallel()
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

func TestWideMachineStateIsNotAVerdict(t *testing.T) {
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

// stuckInSemtimedop holds the libc System V probe at a step where it has a set.
const stuckInSemtimedop = "#include <unistd.h>\nint semtimedop() { for (;;) pause(); }"

func TestWideNothingIsLeftBehind(t *testing.T) {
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

// commandLine returns a process's arguments, or nothing once it has ended.
func commandLine(pid int) string {
	words, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(words), "\x00", " ")
}

// runningProbes lists the processes of generate's probes, which are semaconf itself.
func runningProbes() []int {
	return slices.DeleteFunc(testenv.OtherProcesses(), func(pid int) bool { return !strings.Contains(commandLine(pid), "semaconf _probe ") })
}

func TestWideKilledRunsLeaveNothing(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "generate --target host")
		sets := func() []string {
			found, _ := filepath.Glob(filepath.Join(os.TempDir(), "semaconf-probe-*", "set"))
			return found
		}
		const wanted = 10
		for _, kind := range []string{"unnamed", "sysv"} {
			for _, probesToo := range []bool{false, true} { // They die too when a container is stopped.
				met := 0
				for round := 0; met < wanted && round < 20*wanted; round++ {
					before, ended := sets(), make(chan struct{})
					cmd := p.Command("semaconf", "generate", "--target", "host", "--prefer", kind)
					testenv.Must(t, cmd.Start())
					go func() { _ = cmd.Wait(); close(ended) }()
					for waiting := true; waiting; {
						select {
						case <-ended:
							waiting = false
						case <-time.After(200 * time.Microsecond):
							waiting = !slices.ContainsFunc(sets(), func(set string) bool { return !slices.Contains(before, set) })
						}
					}
					time.Sleep(time.Duration(round%10) * time.Millisecond)
					_ = cmd.Process.Kill() // It may have ended.
					probes := runningProbes()
					if <-ended; len(probes) > 0 && !cmd.ProcessState.Exited() {
						met++
					}
					// The next round must not take these for its own.
					for deadline := time.Now().Add(time.Minute); len(probes) > 0; probes = runningProbes() {
						for _, pid := range probes {
							if probesToo {
								_ = syscall.Kill(pid, syscall.SIGKILL)
							}
						}
						if time.Sleep(time.Millisecond); time.Now().After(deadline) {
							t.Fatalf("the probe %q never ends", commandLine(probes[0]))
						}
					}
				}
				if met < wanted {
					t.Errorf("only %d kills met a running probe of the kind %s", met, kind)
				}
			}
			p.semaconf(0, "generate --target host --prefer "+kind)
		}
	})
}

func TestWideToolchainsNeverMakeAFalseNo(t *testing.T) {
	t.Parallel()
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

func TestWideFindsLinkFlags(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		// With this compiler, sem_open links only beside -lrt.
		p = p.with("CC=" + script(t, `case " $* " in *" -lrt "*) exec gcc "$@";; esac; exec gcc -Wl,--wrap=sem_open "$@"`))
		testenv.Contains(t, p.semaconf(0, "generate --target host --require named").Stdout, "named via libc on "+host+"... works (with -lrt)")
		testenv.Contains(t, fmt.Sprint(p.files()), "#cgo LDFLAGS: -lrt", "#cgo LDFLAGS: -pthread")
		tool := p.buildSemtool(filepath.Join(p.root, "semtool"))
		wake(t, tool, tool)
	})
}

func TestWideCachedProbesAreNeverStale(t *testing.T) {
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
		testenv.Write(t, filepath.Join(modules[0], "templates", "internal", "sysv", "dropped.go"), "package sysv\n\nfunc init() { panic(1) }\n")
		program := filepath.Join(modules[0], "bin", "probe-unnamed-futex-2")
		testenv.Write(t, program, strings.ReplaceAll(testenv.Read(t, program), "works", "wrong"))
		p.probe().want(t, "", "works")
	})
}

func TestWideRemedyNamesTheCrossCompiler(t *testing.T) {
	t.Parallel()
	if host == "linux/arm64" {
		t.Skip("arm64 needs no cross compiler here")
	}
	testenv.Need(t, "qemu-aarch64")
	testenv.Need(t, "aarch64-linux-gnu-gcc")
	p := newProject(t).with("CC_FOR_linux_arm64=")
	const setting = "export CC_FOR_linux_arm64=aarch64-linux-gnu-gcc"
	for status, args := range map[int]string{0: "probe --target linux/arm64,js", 2: "kit --cgo --target linux/arm64 -o kit"} {
		o := p.semaconf(status, args)
		testenv.Contains(t, o.Stdout+o.Stderr, setting+"\n")
	}
	pasted := advice(t, p.semaconf(0, "probe --target linux/arm64").Stdout)
	decode(t, p.Run("sh", "-c", pasted+"; semaconf probe --json --target linux/arm64")).want(t, "", "works")
}
