//go:build linux

package e2e

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	sema "github.com/semaconf/semaconf/generated"
	"github.com/semaconf/semaconf/internal/testenv"
)

// These tests are of limit as the command's parent, and of how long the permits last.

// closeAll is a line of bash that closes every descriptor above 2, as many network clients do.
const closeAll = `for fd in {3..254}; do eval "exec $fd>&-"; done; `

func (l limiter) start(flags, script string) job {
	return startJob(l.T, l.Command(l.words(flags, testenv.Need(l.T, "bash"), "-c", script)...))
}

// wantHeld waits a little, since a holder that wrongly lets go takes a moment to do so.
func (l limiter) wantHeld() {
	l.T.Helper()
	l.limit(124, "-timeout 200ms", "true")
}

func (l limiter) wantFree() {
	l.T.Helper()
	l.limit(0, "-timeout 20s", "true")
}

// awaitProcesses returns once the test has n live processes.
func (l limiter) awaitProcesses(n int) {
	l.T.Helper()
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		live := slices.DeleteFunc(testenv.OtherProcesses(), func(pid int) bool {
			words, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // A process that has ended has none.
			return len(words) == 0
		})
		if len(live) == n {
			return
		}
		if time.Now().After(deadline) {
			l.T.Fatalf("the processes are %v, want %d", live, n)
		}
	}
}

// The tests whose bodies have names are also run on the other kinds of pool.

func TestLimitOutlastsClosedDescriptors(t *testing.T) { limiting(t, outlastsClosedDescriptors) }

func outlastsClosedDescriptors(t *testing.T, l limiter) {
	for _, flags := range []string{"", "-close"} {
		command := l.start(flags, closeAll+"echo closed; exec cat")
		command.says("closed")
		l.wantHeld()
		next := l.hold("")
		l.awaitWaiters(1)
		testenv.Must(t, command.Process.Kill()) // It is not reaped yet, which must not matter.
		next.says("0 of 0")
		next.finish()
		l.awaitProcesses(0)
	}
}

func TestLimitAndADaemon(t *testing.T) { limiting(t, daemonKeepsThePermitUnlessClosed) }

func daemonKeepsThePermitUnlessClosed(t *testing.T, l limiter) {
	for _, flags := range []string{"", "-close"} {
		command := l.start(flags, "setsid cat <&0 &")
		testenv.Must(t, command.Wait())
		if flags == "" && !l.hasProcessLocks {
			l.wantHeld()
		} else {
			l.wantFree()
		}
		if flags == "-close" {
			l.Run(testenv.Need(t, "flock"), "-n", l.pool, "true") // The daemon has no lock of any kind.
		}
		command.echoes()
		command.finish()
		l.wantFree()
		l.awaitProcesses(0)
	}
}

// echoes shows that a job which copies its input is still running.
func (j job) echoes() {
	j.t.Helper()
	_, err := j.in.WriteString("running\n")
	testenv.Must(j.t, err)
	j.says("running")
}

// awaitSilence returns once no process has the job's output open. The input stays open.
func (j job) awaitSilence() {
	j.t.Helper()
	testenv.Must(j.t, j.out.SetReadDeadline(time.Now().Add(10*time.Second)))
	if rest, err := io.ReadAll(j.lines); err != nil {
		j.t.Fatalf("a process still has the output open, after %q: %v", rest, err)
	}
}

// A shell's $(...) reads until every copy of the pipe is closed.
func TestLimitKeepsNoPipeOpen(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		for _, fd := range []string{"3", "200", "300"} {
			words := l.words("", "bash", "-c", "cat <&0 >/dev/null 2>&1 "+fd+">&- &")
			command := startJob(t, l.Command(append([]string{testenv.Need(t, "bash"), "-c", `exec "$@" ` + fd + ">&1", "bash"}, words...)...))
			command.awaitSilence()
			l.wantHeld()
			command.finish()
			l.awaitProcesses(0)
		}
	})
}

func TestLimitKilledWhileItsCommandRuns(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		for _, flags := range []string{"", "-close"} {
			command := l.hold(flags)
			command.says("0 of 0")
			testenv.Must(t, command.Process.Kill())
			command.awaitSilence()
			l.wantFree()

			// This command is not killed with its parent, like a setuid one, or any on macOS.
			command = startJob(t, l.Command(l.words(flags, testenv.Need(t, "setpriv"), "--pdeathsig", "clear", "cat")...))
			command.echoes()
			testenv.Must(t, command.Process.Kill())
			_ = command.Wait() // It was killed.
			l.wantHeld()
			command.echoes()
			command.finish()
			l.wantFree()
		}
	})
}

func TestLimitFreesThePermitBeforeItEnds(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		pool, err := sema.OpenOrCreatePool(l.pool, sema.PoolConfig{})
		testenv.Must(t, err)
		for range 100 {
			testenv.Must(t, l.Command(l.words("", "true")...).Run())
			permit, err := pool.TryAcquire()
			testenv.Must(t, err)
			testenv.Must(t, permit.Release())
		}
		testenv.Must(t, pool.Close())
	})
}

func TestLimitFreesThePermitBeforeItIsReaped(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		oldKernel := testenv.Seccomp(t, "SECCOMP_RET_ERRNO | ENOSYS", "pidfd_open")
		command := startJob(t, l.Command(append([]string{oldKernel}, l.words("", "echo", "done")...)...))
		command.says("done")
		command.awaitSilence()
		l.limit(0, "-timeout 5s", "true")
	})
}

func TestLimitPassesSignalsOn(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		const script = `for s in HUP INT QUIT TERM ABRT ALRM CONT USR1 USR2 WINCH; do trap "echo SIG$s" $s; done; echo ready; while :; do read -t 0.02; done`
		cmd := l.Command(l.words("", testenv.Need(t, "env"), "--default-signal", testenv.Need(t, "bash"), "-c", script)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // The test may have a terminal.
		command := startJob(t, cmd)
		command.says("ready")
		for _, s := range []syscall.Signal{
			unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGALRM, unix.SIGCONT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH,
		} {
			testenv.Must(t, command.Process.Signal(s))
			command.says(unix.SignalName(s))
		}
	})
}

func (j job) wantStatus(want int) {
	j.t.Helper()
	j.awaitSilence()
	if err := j.Wait(); j.ProcessState.ExitCode() != want {
		j.t.Fatalf("the job ended with %v, want status %d", err, want)
	}
}

func TestLimitOutlastsSignalsToItsGroup(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		cmd := l.Command(l.words("-close", "sh", "-c", "trap '' HUP INT QUIT TERM ABRT; echo ready; exec cat")...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		command := startJob(t, cmd)
		command.says("ready")
		for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT} {
			testenv.Must(t, syscall.Kill(-cmd.Process.Pid, signal))
		}
		l.wantHeld()
		command.echoes()
	})
}

// queue starts a holder, and then two jobs that wait in order.
func (l limiter) queue() (holder, first, second job) {
	holder = l.hold("")
	holder.says("0 of 0")
	first = l.hold("")
	l.awaitWaiters(1)
	second = l.hold("")
	l.awaitWaiters(2)
	return holder, first, second
}

func TestLimitKilledWhileItWaits(t *testing.T) { limiting(t, killedWhileItWaits) }

func killedWhileItWaits(t *testing.T, l limiter) {
	holder, first, second := l.queue()
	l.awaitProcesses(4) // They are three limits and one command.
	testenv.Must(t, first.Process.Kill())
	l.awaitProcesses(3)
	holder.finish()
	second.says("0 of 0")
	second.finish()
	l.awaitProcesses(0)
}

func TestLimitStoppedWhileItWaits(t *testing.T) { limiting(t, stoppedWhileItWaits) }

func stoppedWhileItWaits(t *testing.T, l limiter) {
	holder, first, second := l.queue()
	testenv.Must(t, first.Process.Signal(syscall.SIGSTOP))
	testenv.Must(t, unix.Waitid(unix.P_PID, first.Process.Pid, nil, unix.WSTOPPED, nil))
	holder.finish()
	second.says("0 of 0")
	testenv.Must(t, first.Process.Signal(syscall.SIGCONT))
	l.awaitWaiters(1) // It must ask again, and not run on the turn that it missed.
	second.finish()
	first.says("0 of 0")
	l.wantHeld()
	first.finish()
	l.awaitProcesses(0)
}

func TestLimitGivesTheCommandNoChild(t *testing.T) {
	const source = `#include <errno.h>
#include <sys/wait.h>
int main(void) { return !(waitpid(-1, 0, WNOHANG) == -1 && errno == ECHILD); }`
	limiting(t, func(t *testing.T, l limiter) {
		l.limit(0, "", testenv.CompileC(t, source))
	})
}

func TestLimitWakesTheNextWaiter(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		trace := []string{testenv.Need(t, "strace"), "-f", "-e", "trace=futex", "-o", "trace"}
		// The waiter also looks for itself, and may take the permit just before it would be woken.
		for range 20 {
			holder := startJob(t, l.Command(append(trace, l.words("", "sh", "-c", "echo ready; exec cat")...)...))
			holder.says("ready")
			next := l.hold("")
			l.awaitWaiters(1)
			time.Sleep(100 * time.Millisecond)
			before := len(l.read("trace"))
			holder.finish()
			next.says("0 of 0")
			woke := strings.Contains(l.read("trace")[before:], "FUTEX_WAKE,") // Go's runtime uses only FUTEX_WAKE_PRIVATE.
			if next.finish(); woke {
				return
			}
		}
		t.Error("the command's end woke no other process")
	})
}
