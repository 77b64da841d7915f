//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// A limiter is examples/limit, and the path of a pool that does not exist yet.
type limiter struct {
	project
	program, pool   string
	hasProcessLocks bool // as on the BSDs
}

// limiting runs an isolated test of examples/limit.
func limiting(t *testing.T, body func(t *testing.T, l limiter)) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t)
		body(t, limiter{project: p, program: sharedProgram(t, "./examples/limit"), pool: filepath.Join(p.root, "pool")})
	})
}

// words returns limit's command line. The flags are split at spaces.
func (l limiter) words(flags string, command ...string) []string {
	words := append(append([]string{l.program}, strings.Fields(flags)...), l.pool)
	if len(command) > 0 {
		words = append(append(words, "--"), command...)
	}
	return words
}

func (l limiter) limit(status int, flags string, command ...string) testenv.Outcome {
	l.T.Helper()
	return l.Want(status, l.words(flags, command...)...)
}

// A job is a running command, whose input stays open until it is told to finish.
type job struct {
	*exec.Cmd
	t     testing.TB
	in    *os.File
	out   *os.File
	lines *bufio.Reader
}

func startJob(t testing.TB, cmd *exec.Cmd) job {
	stdin, in, inErr := os.Pipe()
	out, stdout, outErr := os.Pipe()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stdout
	testenv.Must(t, errors.Join(inErr, outErr, cmd.Start(), stdin.Close(), stdout.Close()))
	j := job{cmd, t, in, out, bufio.NewReader(out)}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended.
		j.finish()
		_ = out.Close()
	})
	return j
}

// hold starts a job that prints its indexes, and runs until it is told to finish.
func (l limiter) hold(flags string) job {
	return startJob(l.T, l.Command(l.words(flags, "sh", "-c", "echo $LIMIT_INDEX of $LIMIT_INDEXES; exec cat")...))
}

func (j job) says(want string) {
	j.t.Helper()
	testenv.Must(j.t, j.out.SetReadDeadline(time.Now().Add(30*time.Second)))
	if got, err := j.lines.ReadString('\n'); got != want+"\n" {
		j.t.Fatalf("the command says %q (%v), want %q", got, err, want)
	}
}

// finish returns once the command and its descendants have closed their output.
func (j job) finish() {
	_ = j.in.Close() // These fail if the job has finished before.
	_, _ = io.Copy(io.Discard, j.lines)
	_ = j.Wait()
}

type poolReport struct {
	Type, State   string
	Size, Waiting int
	Holders       []struct{ Index, PID int }
}

func decodePool(t testing.TB, output string) (report poolReport) {
	testenv.Must(t, json.Unmarshal([]byte(output), &report))
	return report
}

func (l limiter) inspect() poolReport {
	return decodePool(l.T, l.Run("semaconf", "inspect", "--json", l.pool))
}

func (l limiter) awaitWaiters(n int) {
	l.T.Helper()
	for deadline := time.Now().Add(time.Minute); l.inspect().Waiting != n; {
		if time.Now().After(deadline) {
			l.T.Fatalf("inspect never saw %d waiters", n)
		}
	}
}

func TestLimitExample(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		first := l.hold("-n 2")
		first.says("0 of 0")
		second := l.hold("-n 2")
		second.says("1 of 1")
		testenv.Contains(t, l.limit(124, "-timeout 50ms", "true").Stderr, "no turn within 50ms")
		third := l.hold("")
		l.awaitWaiters(1)
		testenv.Contains(t, l.Want(2, "semaconf", "remove", l.pool).Stderr, "busy")

		testenv.Must(t, second.Process.Kill())
		third.says("1 of 1")
		first.finish()
		third.finish()
		testenv.Contains(t, l.limit(7, "-n 5", "sh", "-c", "exit 7").Stderr, "keeps its limit of 2")
		l.semaconf(0, "remove "+l.pool)
		if left, _ := filepath.Glob(filepath.Join(l.root, ".sema*")); left != nil {
			t.Errorf("left behind: %s", left)
		}
	})
}

func TestLimitWeights(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		first := l.hold("-n 8 -w 4")
		first.says("0 of 0,1,2,3")
		l.hold("-w 3").says("4 of 4,5,6")
		heavy := l.hold("-w 5")
		l.awaitWaiters(1)
		l.limit(124, "-try", "true") // One permit is free, but the heavy job came first.
		first.finish()
		heavy.says("0 of 0,1,2,3,7")
		testenv.Contains(t, l.limit(125, "-w 9", "true").Stderr, "9 permits", "8")
	})
}

func TestLimitWithoutWaiting(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		l.limit(0, "-timeout 1ns", "true")
		l.limit(0, "-try", "true")
		l.limit(0, "-timeout 0s", "true")
		l.hold("").says("0 of 0")
		l.limit(124, "-timeout 1ns", "true")
		testenv.Contains(t, l.limit(124, "-try", "true").Stderr, "no room")
		testenv.Contains(t, l.Want(124, append([]string{"timeout", "20"}, l.words("-timeout 0s", "true")...)...).Stderr, "no room")
		l.limit(127, "-timeout 20s", "no-such-command")
	})
}

func TestLimitResizesAndPauses(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		l.limit(0, "-resize -n 0 -mode 664")
		testenv.Contains(t, l.Run("stat", "-c", "%a", l.pool), "664")
		l.limit(124, "-try", "true")
		waiter := l.hold("-w 2")
		l.awaitWaiters(1)
		l.limit(0, "-resize -n 2")
		waiter.says("0 of 0,1")
		l.limit(0, "-resize -n 3 -try", "true")
	})
}

func TestLimitRefusals(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		for flags, says := range map[string]string{
			"-n 0": "-n", "-resize -n 0": "-n", "-w 0": "-w", "-n 2 -w 3": "-w 3 is above -n 2",
			"-mode 689": "octal", "-mode rw": "octal", "-mode 1777": "octal", "-mode 0": "octal", "-timeout -1s": "negative",
		} {
			testenv.Contains(t, l.limit(125, flags, "true").Stderr, says)
		}
		for _, flags := range []string{"", "-n 2", "-resize", "-resize -n -1"} {
			l.limit(125, flags)
		}
		testenv.Contains(t, l.Want(125, l.program, l.pool, "true").Stderr, "usage")
		testenv.Contains(t, l.Want(125, l.program, "-resize", "-n", "2", l.pool, "--").Stderr, "usage")
		if _, err := os.Stat(l.pool); err == nil {
			t.Error("a call that was refused made a pool")
		}
	})
}

func TestLimitLastsAsLongAsTheWork(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			script := startJob(t, l.Command(l.words("", "sh", "-c", "(echo working; exec cat); echo done")...))
			script.says("working")
			testenv.Must(t, script.Process.Signal(signal))
			_ = script.Wait() // It was killed.
			l.limit(124, "-timeout 300ms", "true")
			script.finish()
			l.limit(0, "-timeout 30s", "true")
		}
	})
}

func TestLimitSurvivesAScriptsDescriptors(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		const script = `for fd in 3 4 5 6 7 8 9; do (printf %0300d 0 >&$fd) 2>/dev/null; eval "exec $fd>&-"; done; echo closed; exec cat`
		startJob(t, l.Command(l.words("", "sh", "-c", script)...)).says("closed")
		l.limit(124, "-try", "true")
		if got := l.inspect(); got.State != "live" || got.Size != 1 {
			t.Errorf("the script has changed the pool: %+v", got)
		}
	})
}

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
		l.wantSameAsEnv("exec bash -c 'exec \"$@\" 4<doc.go 10<doc.go 12<doc.go' bash", "sh", "-c", "cat /dev/fd/4 /dev/fd/10 /dev/fd/12")
		for _, signal := range []string{"TERM", "INT", "KILL", "PIPE", "HUP", "USR1", "ABRT", "SEGV"} {
			l.wantSameAsEnv("ulimit -c 0; exec", "sh", "-c", "kill -"+signal+" $$")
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

func TestLimitNamesWhatIsWrong(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		for args, says := range map[string]string{
			"":                        "PATH is missing",
			"pool true":               "-- must come between",
			"pool -n 2 -- true":       "flags go before the PATH, and -n is after it",
			"pool --":                 "COMMAND is missing",
			"-resize pool":            "-resize needs -n",
			"-timeout 5 pool -- true": "a number and its unit",
		} {
			testenv.Contains(t, l.Want(125, append([]string{l.program}, strings.Fields(args)...)...).Stderr, says)
		}
	})
}

func TestLimitSaysThatAPoolIsNewOrPaused(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		testenv.Contains(t, l.limit(0, "-resize -n 2").Stderr, "one was made")
		if said := l.limit(0, "-resize -n 0").Stderr; said != "" {
			t.Errorf("resizing a pool that exists says %q", said)
		}
		testenv.Contains(t, l.limit(124, "-try", "true").Stderr, "paused")
		testenv.Contains(t, l.limit(124, "-timeout 1ms", "true").Stderr, "paused")
	})
}

func TestLimitAdvisesOnAnotherUsersFile(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		testenv.NeedRoot(t)
		dir := t.TempDir()
		l.Run("cp", l.program, dir)
		l.Run("chmod", "755", dir, filepath.Dir(dir))
		l.program, l.pool, l.Dir = filepath.Join(dir, "limit"), filepath.Join(dir, "pool"), dir
		l.limit(0, "", "true")
		other := []string{testenv.Need(t, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"}
		testenv.Contains(t, l.Want(125, append(other, l.words("", "/bin/true")...)...).Stderr, "permission denied", "mode 600", "chmod")

		testenv.Must(t, os.Mkdir(filepath.Join(dir, "closed"), 0o700))
		l.Run("touch", "empty")
		l.Run("sh", "-c", "echo $$ >pid; cp pool closed; touch open; chmod 666 open")
		for _, l.pool = range []string{"empty", "pid", "closed/pool", "missing"} {
			if said := l.Want(125, append(other, l.words("", "/bin/true")...)...).Stderr; strings.Contains(said, "-mode") {
				t.Errorf("no -mode can help with %s, but limit says %q", l.pool, said)
			}
		}
		l.pool = "open"
		l.Run(append(other, l.words("", "/bin/true")...)...)
	})
}

func TestLimitLeavesOutIndexesThatAreTooLong(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		l.project = l.with("LIMIT_INDEXES=outer")
		if got := l.limit(0, "-n 24000 -w 24000", "sh", "-c", "echo $LIMIT_INDEX ${LIMIT_INDEXES-unset}").Stdout; got != "0 unset\n" {
			t.Errorf("the command's variables are %.40q, want 0 and unset", got)
		}
	})
}

func TestLimitPassesMakesJobserver(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		// Each end of the FIFO waits for the other, so the inner make needs a token from the outer.
		l.write("Makefile", "outer:\n\t@"+strings.Join(l.words("", "$(MAKE)", "read", "write"), " ")+"\n"+
			"read:\n\t@timeout 20 cat fifo\nwrite:\n\t@timeout 20 sh -c 'echo met >fifo'\n")
		l.Run("mkfifo", "fifo")
		if o := l.with("MAKEFLAGS=").Want(0, testenv.Need(t, "make"), "-s", "-j2"); o.Stdout != "met\n" || o.Stderr != "" {
			t.Errorf("make says %+v, want only that the two jobs met", o)
		}
	})
}

func TestLimitKeepsAnOldPoolFromCleaners(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		l.limit(0, "", "true")
		l.Run("touch", "-d", "30 days ago", l.pool)
		l.hold("").says("0 of 0")
		l.Run("find", l.pool, "-mtime", "+7", "-delete")
		l.Run("test", "-e", l.pool)

		// This stands for a command that runs for a month.
		l.Run("touch", "-d", "30 days ago", l.pool)
		for deadline := time.Now().Add(10 * time.Second); l.Run("find", l.pool, "-mtime", "+7") != ""; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the pool's file stays old while its command runs")
			}
		}
	})
}

func TestLimitTurnsAFlockFileIntoAPool(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		l.Run(testenv.Need(t, "flock"), l.pool, "true")
		l.hold("-n 2").says("0 of 0")
		if got := l.inspect(); got.State != "live" || got.Size != 2 {
			t.Errorf("the file is %+v, want a live pool of 2", got)
		}
		l.Want(1, "flock", "-n", l.pool, "true") // A script that has not moved yet is kept out.
	})
}
