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
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

// A limiter is examples/limit, and the path of a pool that does not exist yet.
type limiter struct {
	project
	program, pool string
}

// limiting runs an isolated test of examples/limit.
func limiting(t *testing.T, body func(t *testing.T, l limiter)) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t)
		body(t, limiter{p, sharedProgram(t, "./examples/limit"), filepath.Join(p.root, "pool")})
	})
}

// sharedProgram builds a package of this module, once for all the tests.
func sharedProgram(t *testing.T, pkg string) string {
	dir := filepath.Join(os.Getenv(sharedEnv), filepath.Base(pkg))
	testenv.Must(t, os.MkdirAll(dir, 0o777))
	unlock, err := scratch.LockFolder(t.Context(), dir)
	testenv.Must(t, err)
	defer unlock()
	path := filepath.Join(dir, filepath.Base(pkg))
	if _, err := os.Stat(path); err != nil {
		testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "build", "-o", path, pkg)
	}
	return path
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
		l.hold("").says("0 of 0")
		l.limit(124, "-timeout 1ns", "true")
		testenv.Contains(t, l.limit(124, "-try", "true").Stderr, "no room")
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
			"-mode 689": "octal", "-mode rw": "octal", "-mode 1777": "octal", "-mode 0": "octal",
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
