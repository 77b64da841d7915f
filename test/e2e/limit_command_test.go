//go:build linux

package e2e

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// These tests show that a command behaves under examples/limit as it does under env.

// wantSameAsEnv runs command both ways, each after a line of shell, and compares the output and the way it ends.
func (l limiter) wantSameAsEnv(setup string, command ...string) {
	l.T.Helper()
	run := func(words []string) string {
		cmd := l.Command(append([]string{"sh", "-c", setup + ` "$@"`, "sh"}, words...)...)
		out, _ := cmd.Output() // ProcessState tells of a failure.
		return string(out) + cmd.ProcessState.String()
	}
	want := run(append([]string{testenv.Need(l.T, "env")}, command...))
	if got := run(l.words("", command...)); got != want {
		l.T.Errorf("%s %q gives\n%s\nbut under env\n%s", setup, command, got, want)
	}
}

func TestLimitFindsCommandsAsEnvDoes(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		for name, content := range map[string]string{
			"here": "#!/bin/sh\necho here", "bin/bare": `echo bare "$@"`, "bin/orphan": "#!/no/such/shell\n", "bin/twice": "#!/bin/sh\necho second",
		} {
			l.write(name, content)
			testenv.Must(t, os.Chmod(filepath.Join(l.Dir, name), 0o700))
		}
		l.write("twice", "not a program")
		l.write("bin/text", "not a program")
		for _, path := range []string{"PATH=.:bin", "PATH=:$PWD/bin", "PATH=", "PATH=/bin", "unset PATH;"} {
			for _, name := range []string{"here", "./here", "bare", "bin/bare", "orphan", "twice", "text", "bin/text", "./bin", "missing", "./missing", "", "echo"} {
				l.wantSameAsEnv(path+" exec", name, "one two", "")
			}
		}
		l.wantSameAsEnv("exec", "cat", "/proc/self/cmdline")
	})
}

func TestLimitLeavesTheProcessAsEnvDoes(t *testing.T) {
	limiting(t, func(_ *testing.T, l limiter) {
		signals := []string{"grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"}
		l.wantSameAsEnv("exec", signals...)
		l.wantSameAsEnv("exec nohup", signals...)
		l.wantSameAsEnv("trap '' HUP INT TSTP TTIN TTOU; exec", signals...)
		l.wantSameAsEnv("exec env --block-signal=USR1,USR2,PIPE,ALRM", signals...)
		l.wantSameAsEnv("ulimit -Sn 100; umask 27; exec", "sh", "-c", "ulimit -Sn; umask")
		l.wantSameAsEnv("exec 3<doc.go; exec", "sh", "-c", "cat <&3")
		l.wantSameAsEnv("exec", "sh", "-c", "echo $PPID")
		for _, signal := range []string{"TERM", "INT", "KILL", "PIPE"} {
			l.wantSameAsEnv("exec", "sh", "-c", "kill -"+signal+" $$")
		}
	})
}

func TestLimitReplacesAnOuterLimitsIndexes(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		l.hold("-n 3").says("0 of 0")
		out := l.limit(0, "-w 2", l.program, l.pool+"2", "--", "env").Stdout
		got := slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool { return !strings.HasPrefix(line, "LIMIT_INDEX") })
		if want := []string{"LIMIT_INDEX=0", "LIMIT_INDEXES=0"}; !slices.Equal(got, want) {
			t.Errorf("the environment has %q, want %q", got, want)
		}
	})
}

// interruptCounter prints who sent each SIGINT, until none has come for half a second.
const interruptCounter = `#include <signal.h>
#include <stdio.h>
int main(void) {
	sigset_t set;
	siginfo_t info;
	struct timespec wait = {30, 0};
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigprocmask(SIG_BLOCK, &set, NULL);
	puts("ready");
	while (sigtimedwait(&set, &info, &wait) == SIGINT) {
		puts(info.si_code == SI_KERNEL ? "from the terminal" : "from a process");
		wait = (struct timespec){0, 500000000};
	}
}`

func TestLimitGivesOneInterruptForOneKey(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		master, terminal := l.openTerminal()
		cmd := l.Command(l.words("", testenv.CompileC(t, interruptCounter))...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		testenv.Must(t, errors.Join(cmd.Start(), terminal.Close()))
		screen := bufio.NewReader(master)
		_, readErr := screen.ReadString('\n')
		_, writeErr := master.WriteString("\x03")
		out, _ := io.ReadAll(screen) // Reading a terminal ends with EIO.
		testenv.Must(t, errors.Join(readErr, writeErr, cmd.Wait()))
		if got := strings.TrimSpace(strings.ReplaceAll(string(out), "^C", "")); got != "from the terminal" {
			t.Errorf("the command's interrupts were %q, want one from the terminal", got)
		}
	})
}
