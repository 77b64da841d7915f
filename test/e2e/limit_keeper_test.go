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

	"github.com/semaconf/semaconf/internal/testenv"
)

// These tests are of the keeper, which holds a command's permits for as long as the command lasts.

// closeAll is a line of bash that closes every descriptor above 2, as many network clients do.
const closeAll = `for fd in {3..254}; do eval "exec $fd>&-"; done; `

func (l limiter) start(flags, script string) job {
	return startJob(l.T, l.Command(l.words(flags, testenv.Need(l.T, "bash"), "-c", script)...))
}

// wantHeld waits a little, since a keeper that wrongly lets go takes a moment to do so.
func (l limiter) wantHeld() {
	l.T.Helper()
	l.limit(124, "-timeout 200ms", "true")
}

func (l limiter) wantFree() {
	l.T.Helper()
	l.limit(0, "-timeout 20s", "true")
}

// awaitKeepers returns the IDs of the keepers, once there are n.
func (l limiter) awaitKeepers(n int) []int {
	l.T.Helper()
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		keepers := slices.DeleteFunc(testenv.OtherProcesses(), func(pid int) bool {
			environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // A process that has ended has none.
			return !strings.Contains(string(environment), "LIMIT_ROLE=keeper")
		})
		if len(keepers) == n {
			return keepers
		}
		if time.Now().After(deadline) {
			l.T.Fatalf("the keepers are %v, want %d", keepers, n)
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
		l.awaitKeepers(0)
	}
}

func TestLimitAndADaemon(t *testing.T) { limiting(t, daemonKeepsThePermitUnlessClosed) }

func daemonKeepsThePermitUnlessClosed(t *testing.T, l limiter) {
	for _, flags := range []string{"", "-close"} {
		command := l.start(flags, "setsid cat <&0 &")
		testenv.Must(t, command.Wait())
		if flags == "" {
			l.wantHeld()
		} else {
			l.wantFree()
			l.awaitKeepers(0)
		}
		command.echoes()
		command.finish()
		l.wantFree()
		l.awaitKeepers(0)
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
			l.awaitKeepers(0)
		}
	})
}

func TestLimitOutlastsItsKeeper(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		command := l.hold("")
		command.says("0 of 0")
		testenv.Must(t, syscall.Kill(l.awaitKeepers(1)[0], syscall.SIGKILL))
		l.awaitKeepers(0)
		l.wantHeld()
		command.echoes()
		command.finish()
		l.wantFree()
	})
}

func TestLimitSaysThatItsKeeperHasGone(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		l.limit(0, "-resize -n 0")
		waiter := l.hold("")
		l.awaitWaiters(1)
		testenv.Must(t, syscall.Kill(l.awaitKeepers(1)[0], syscall.SIGKILL))
		waiter.says("limit: the keeper has gone: EOF")
		waiter.wantStatus(125)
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
	l.awaitKeepers(3)
	testenv.Must(t, first.Process.Kill())
	l.awaitKeepers(2)
	holder.finish()
	second.says("0 of 0")
	second.finish()
	l.awaitKeepers(0)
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
	l.awaitKeepers(0)
}

func TestLimitGivesTheCommandNoChild(t *testing.T) {
	const source = `#include <errno.h>
#include <sys/wait.h>
int main(void) { return !(waitpid(-1, 0, WNOHANG) == -1 && errno == ECHILD); }`
	limiting(t, func(t *testing.T, l limiter) {
		l.limit(0, "", testenv.CompileC(t, source))
		l.wantSameAsEnv("exec", "sh", "-c", "env | grep -c LIMIT_ROLE")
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
