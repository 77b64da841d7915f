//go:build linux && wide

package c

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/testenv"
)

var (
	kinds  = unixKinds
	source = filepath.Join(example, "semaphores", "probe.c")
)

// cProbe returns the probe for a kind.
func cProbe(t *testing.T, kind string) string {
	return testenv.BuildOnce(t, kind, "probe", func(path string) {
		testenv.Shell{T: t}.Run("gcc", "-D"+cformat.Macro(kind), "-o", path, source, "-pthread")
	})
}

// verdictIn returns a report's "VERDICT STEP ERRNO", or just "works".
func verdictIn(report string) string {
	last := map[string]string{}
	for _, line := range regexp.MustCompile(`semaconf-probe (\w+) "(.*)"`).FindAllStringSubmatch(report, -1) {
		last[line[1]] = line[2]
	}
	if last["verdict"] == "works" {
		return "works"
	}
	return oneLine(last["verdict"] + " " + last["step"] + " " + last["errno"])
}

func (p project) wantVerdict(want string, command ...string) {
	p.T.Helper()
	if o := p.Try(command...); verdictIn(o.Stdout) != want || (o.Status == 0) != (want == "works") || o.Stderr != "" {
		p.T.Errorf("%v: exit status %d, want the verdict %q:\n%s%s", command, o.Status, want, o.Stdout, o.Stderr)
	}
}

// A fault is set up by its function, which returns a variable for the environment, a runner, or neither.
type fault struct {
	setUp         func(t *testing.T) (env, runner string)
	kind, verdict string // with no kind, the verdict is on all of them
}

func shim(source string) func(*testing.T) (string, string) {
	return func(t *testing.T) (string, string) { return testenv.Preload(t, source), "" }
}

func filter(action string, calls ...string) func(*testing.T) (string, string) {
	return func(t *testing.T) (string, string) { return "", testenv.Seccomp(t, "SECCOMP_RET_"+action, calls...) }
}

func state(setUp func(*testing.T)) func(*testing.T) (string, string) {
	return func(t *testing.T) (string, string) { setUp(t); return "", "" }
}

func limits(values string) func(*testing.T) (string, string) {
	return state(func(t *testing.T) { testenv.SetSysVLimits(t, values) })
}

var faults = map[string]fault{
	"sem_init fails as on macOS": {shim(testenv.MacSemInit), "unnamed", "unsupported create ENOSYS"},
	"sem_init shares nothing":    {shim(testenv.PrivateSemInit), "unnamed", "broken wake ETIMEDOUT"},
	"sem_init is out of room":    {shim(`int sem_init(sem_t *s, int p, unsigned n) { errno = ENOSPC; return -1; }`), "unnamed", "blocked create ENOSPC"},
	"sem_init ignores the count": {shim(`int sem_init(sem_t *s, int p, unsigned n) {
		return ((int (*)(sem_t *, int, unsigned))dlsym(RTLD_NEXT, "sem_init"))(s, p, 1); }`), "unnamed", "broken try-at-zero"},
	"SETVAL does nothing": {shim(`int semctl(int id, int n, int cmd, void *arg) {
		return cmd == 16 ? 0 : ((int (*)(int, int, int, ...))dlsym(RTLD_NEXT, "semctl"))(id, n, cmd, arg); }`), "sysv", "broken reset"},
	"sem_unlink does nothing": {func(t *testing.T) (string, string) {
		testenv.Mount(t, "/dev/shm", 0, "") // Neither probe can clear up, so what is left goes with this mount.
		return testenv.Preload(t, `int sem_unlink(const char *name) { return 0; }`), ""
	}, "named", "broken remove"},

	"a jail":            {filter("ERRNO | ENOSYS", "semget"), "sysv", "unsupported create ENOSYS"},
	"a later call":      {filter("ERRNO | ENOSYS", "semop", "semtimedop"), "sysv", "unsupported try-at-zero ENOSYS"},
	"a sandbox":         {filter("ERRNO | EPERM", "semget"), "sysv", "blocked create EPERM"},
	"a trap":            {filter("TRAP", "semget"), "sysv", "unsupported create SIGSYS"},
	"a killed process":  {filter("KILL_PROCESS", "semget"), "sysv", "unsupported create SIGSYS"},
	"killed with a set": {filter("KILL_PROCESS", "semop", "semtimedop"), "sysv", "unsupported try-at-zero SIGSYS"},

	"no sets left":    {limits("32000 1024000000 500 0"), "sysv", "blocked create ENOSPC"},
	"all limits zero": {limits("0 0 0 0"), "sysv", "blocked create EINVAL"},
	"one set left":    {limits("60 60 100 1"), "", "works"},
	"no shm":          {state(func(t *testing.T) { testenv.HideShm(t) }), "named", "blocked create ENOENT"},
	"read-only shm":   {state(func(t *testing.T) { testenv.Mount(t, "/dev/shm", syscall.MS_RDONLY, "") }), "named", "blocked create EROFS"},
	"full shm": {state(func(t *testing.T) {
		testenv.Mount(t, "/dev/shm", 0, "size=4k")
		testenv.Fill(t, "/dev/shm")
	}), "named", "blocked create ENOSPC"},
	"no TMPDIR": {func(*testing.T) (string, string) { return "TMPDIR=/no/such", "" }, "", "blocked create ENOENT"},
}

func TestWideBothProbesAgree(t *testing.T) {
	t.Parallel()
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				for _, kind := range kinds {
					cProbe(t, kind)
				}
				env, runner := f.setUp(t)
				p = p.withGo().with(strings.Fields(env)...)
				inGo, err := probe.Decode(p.Try("semaconf", "probe", "--json", "--exec="+runner).Stdout)
				testenv.Must(t, err)
				inGo = slices.DeleteFunc(inGo, func(r probe.Result) bool { return r.Via != "libc" })
				if len(inGo) != len(kinds) {
					t.Fatalf("the Go probe's results are %+v", inGo)
				}
				for _, r := range inGo {
					verdict, want := oneLine(fmt.Sprint(r.Verdict, " ", r.Step, " ", r.Errno)), "works"
					if f.kind == r.Kind || f.kind == "" {
						want = f.verdict
					}
					if verdict != want {
						t.Errorf("%s: the Go probe says %q, want %q: %s", r.Kind, verdict, want, r.Detail)
					}
					p.wantVerdict(verdict, append(strings.Fields(runner), cProbe(t, r.Kind))...)
				}
			})
		})
	}
}

// A worker has one thread, so such a filter kills it, where Go's probe would hang. It dumps no core in the project.
func TestWideProbeUnderAFatalCall(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.wantVerdict("unsupported try-at-zero SIGSYS", testenv.Seccomp(t, "SECCOMP_RET_KILL_THREAD", "semop", "semtimedop"), cProbe(t, "sysv"))
		p.with(testenv.Preload(t, "#include <stdlib.h>\nint semop() { abort(); }")).
			wantVerdict("blocked try-at-zero SIGABRT", "sh", "-c", `ulimit -c "$(ulimit -H -c)"; exec "$0"`, cProbe(t, "sysv"))
		testenv.WantFiles(t, p.Dir, map[string]string{})
	})
}

// stuck holds a probe at the step wake, where it has a semaphore and a peer. It then makes the file that STUCK names.
const stuck = `#include <fcntl.h>
#include <stdlib.h>
#include <sys/sem.h>
#include <unistd.h>
int sem_wait(sem_t *s) { for (creat(getenv("STUCK"), 0600);;) pause(); }
int semop(int id, struct sembuf *op, size_t n) {
	return op->sem_op < 0 && !op->sem_flg ? sem_wait(0) : ((int (*)(int, struct sembuf *, size_t))dlsym(RTLD_NEXT, "semop"))(id, op, n);
}`

// startStuck starts a command in a group of its own, and returns when a probe of its is stuck.
func (p project) startStuck(preload string, command ...string) *exec.Cmd {
	mark := filepath.Join(p.T.TempDir(), "stuck")
	cmd := p.with(preload, "STUCK="+mark).Command(command...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testenv.Must(p.T, cmd.Start())
	eventually(p.T, "a probe is stuck", func() bool { _, err := os.Stat(mark); return err == nil })
	return cmd
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it is never true that %s", what)
		}
	}
}

func awaitNoProcess(t *testing.T) {
	t.Helper()
	eventually(t, "every process has ended", func() bool {
		return !slices.ContainsFunc(testenv.Leftovers(t), func(left string) bool { return strings.HasPrefix(left, "process") })
	})
}

func probeLeftovers(t *testing.T) []string {
	return slices.DeleteFunc(testenv.Leftovers(t, "/dev/shm", os.TempDir()), func(left string) bool { return strings.HasPrefix(filepath.Base(left), "TestWide") })
}

func TestWideProbeLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				program, preload := cProbe(t, kind), testenv.Preload(t, stuck)
				wantLeft := func(when string, want bool) {
					t.Helper()
					if awaitNoProcess(t); (len(probeLeftovers(t)) > 0) != want {
						t.Fatalf("%s, what is left is %q", when, probeLeftovers(t))
					}
				}
				p.with(preload, "STUCK="+p.path("stuck")).wantVerdict("blocked wake ETIMEDOUT", program, "2")
				wantLeft("after a hang", false)

				for _, c := range []struct {
					signal syscall.Signal
					group  bool
				}{{syscall.SIGTERM, false}, {syscall.SIGTERM, true}, {syscall.SIGKILL, false}, {syscall.SIGKILL, true}} {
					cmd := p.startStuck(preload, program, "3")
					pid := cmd.Process.Pid
					if c.group {
						pid = -pid
					}
					testenv.Must(t, syscall.Kill(pid, c.signal))
					_ = cmd.Wait() // It has no verdict to give.
					wantLeft(fmt.Sprintf("after %+v", c), c.signal == syscall.SIGKILL)
					p.wantVerdict("works", program)
					wantLeft(fmt.Sprintf("after %+v and another run", c), false)
				}
			})
		})
	}
}

func TestWideKilledCommandLeavesNothing(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		cache, preload := t.TempDir(), testenv.Preload(t, stuck)
		p = p.with("SEMACONF_CACHE=" + cache)
		for _, probesToo := range []bool{false, true} { // They die too when a container is stopped.
			cmd := p.startStuck(preload, "semaconf", "probe", "--format=sh", "--timeout=3s")
			testenv.Must(t, cmd.Process.Kill())
			_ = cmd.Wait() // It was killed.
			for _, pid := range testenv.OtherProcesses() {
				if probesToo {
					_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended.
				}
			}
			awaitNoProcess(t)
			p.semaconf(0, "probe --format sh")
			if left := append(probeLeftovers(t), testenv.Leftovers(t, filepath.Join(cache, "semaconf"))...); len(left) > 0 {
				t.Errorf("left behind: %q", left)
			}
		}
	})
}

func TestWideProbesDoNotHarmEachOther(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		preload := testenv.Preload(t, stuck)
		for _, kind := range kinds {
			program := cProbe(t, kind)
			slow := p.startStuck(preload, program, "600")
			before := probeLeftovers(t)
			var wg sync.WaitGroup
			for range 8 {
				wg.Go(func() {
					for range 5 {
						p.wantVerdict("works", program, "60")
					}
				})
			}
			if wg.Wait(); !slices.Equal(probeLeftovers(t), before) {
				t.Errorf("a running probe had %q, and now has %q", before, probeLeftovers(t))
			}
			testenv.Must(t, slow.Process.Signal(syscall.SIGTERM))
			_ = slow.Wait() // It was interrupted.
			awaitNoProcess(t)
		}
	})
}

// On a busy machine the peer can post before the worker waits, which gets through any semaphore.
// One shim makes that happen in every short round. The other stalls the worker twice in the instant
// after it has read the clock, which looks like a sleep, and is why there are three rounds.
func TestWideNoFalsePassOnABusyMachine(t *testing.T) {
	t.Parallel()
	for name, delay := range map[string]string{
		"after asking": `ssize_t write(int fd, const void *data, size_t n) {
			ssize_t written = ((ssize_t (*)(int, const void *, size_t))dlsym(RTLD_NEXT, "write"))(fd, data, n);
			if (n == sizeof(long)) usleep(20000);
			return written;
		}`,
		"before waiting": `int sem_wait(sem_t *s) {
			static int waits;
			if (waits++ < 2) usleep(20000);
			return ((int (*)(sem_t *))dlsym(RTLD_NEXT, "sem_wait"))(s);
		}`,
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				program, delay := cProbe(t, "unnamed"), "#include <unistd.h>\n"+delay+"\n"
				p.with(testenv.Preload(t, delay)).wantVerdict("works", program, "60")
				p.with(testenv.Preload(t, delay+testenv.PrivateSemInit)).wantVerdict("broken wake ETIMEDOUT", program, "60")
			})
		})
	}
}

func TestWideNoFalsePassInACrowd(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		private, program := p.with(testenv.Preload(t, testenv.PrivateSemInit)), cProbe(t, "unnamed")
		var wg sync.WaitGroup
		for i := range 32 {
			wg.Go(func() {
				if i%8 == 0 {
					p.Try("timeout", "1", "sh", "-c", "while :; do :; done")
				} else {
					private.wantVerdict("broken wake ETIMEDOUT", program, "60")
				}
			})
		}
		wg.Wait()
	})
}
