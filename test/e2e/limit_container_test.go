//go:build linux

package e2e

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// contained returns a command that is process 1 of a PID namespace of its own.
func (l limiter) contained(words ...string) *exec.Cmd {
	cmd := l.Command(words...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
	return cmd
}

func TestLimitLeavesNoZombie(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		// Process 1 becomes cat, which reaps nothing. The subshell lasts, so that it is no zombie itself.
		const script = `mount -t proc proc /proc; exec 3<&0
(for i in 1 2 3 4 5; do "$@"; done; sleep 0.3; echo zombies: $(cat /proc/[0-9]*/stat | grep -c ') Z '); read line <&3) &
exec cat`
		startJob(t, l.contained(append([]string{"sh", "-c", script, "sh"}, l.words("", "true")...)...)).says("zombies: 0")
	})
}

func TestLimitAsProcess1(t *testing.T) {
	const waitsForAll = `#include <sys/wait.h>
int main(void) { while (wait(0) > 0) {} return 7; }`
	limiting(t, func(t *testing.T, l limiter) {
		startJob(t, l.contained(l.words("", testenv.CompileC(t, waitsForAll))...)).wantStatus(7)
		for script, status := range map[string]int{
			"exit 3": 3, "kill -TERM $$": 143, "kill -INT $$": 130, "kill -KILL $$": 137,
			// An orphan can be signalled until it is reaped.
			`orphan=$(true & echo $!); while kill -0 $orphan; do sleep 0.01; done`: 0,
		} {
			startJob(t, l.contained(l.words("", "sh", "-c", script)...)).wantStatus(status)
		}
		startJob(t, l.contained(l.words("", "no-such-command")...)).wantStatus(127)
	})
}

func TestLimitAsProcess1EndsOnASignal(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		holder := startJob(t, l.contained(l.words("", "cat")...))
		holder.echoes()
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT} {
			waiter := startJob(t, l.contained(l.words("", "true")...))
			l.awaitWaiters(1)
			testenv.Must(t, waiter.Process.Signal(signal))
			waiter.wantStatus(128 + int(signal))
			l.awaitWaiters(0)
		}
		testenv.Must(t, holder.Process.Signal(syscall.SIGTERM))
		holder.wantStatus(143)
	})
}

func TestLimitAsProcess1WithNoShell(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		hide := []string{testenv.Need(t, "bash"), "-c", `mount --bind /dev/null /bin/sh && exec "$@"`, "bash"}
		words := l.words("", "bash", "-c", "kill -TERM $$")
		startJob(t, l.contained(append(hide, words...)...)).wantStatus(143)
	})
}
