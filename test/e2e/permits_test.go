//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestPermitsAreOptional(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const generate = quickly + " --target host"
	p.semaconf(0, generate)
	without := p.files()
	p.semaconf(0, generate+" --permits")
	with := p.files()
	for name, content := range with {
		if name != "semaconf.lock" && !strings.HasPrefix(name, "sema_pool") && content != without[name] || strings.Contains(without[name], "Pool") {
			t.Errorf("permits have a part in %s", name)
		}
	}
	p.write("../main.go", "package main\n\nimport \"user/sema\"\n\nfunc main() { _, err := sema.OpenPool(\"x\"); println(err.Error()) }\n")
	testenv.Contains(t, p.with("GOARCH=386").Want(0, "go", "run", "..").Stderr, "pool open x: unsupported operation")
	p.semaconf(0, generate)
	p.wantFiles(without)
	p.write("platforms.yaml", "permits: Yes\n")
	p.semaconf(0, generate)
	testenv.Contains(t, p.read("sema_pool.go"), with["sema_pool.go"])
}

func TestPermitsAreProbed(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "generate --target host")
		p.semaconf(0, "generate --target host --permits")
		testenv.Contains(t, p.outdated(), "[{true}]")
		p.semaconf(0, "probe --write")
		testenv.Contains(t, p.outdated(), "[{false}]")

		// Under this filter every record lock succeeds, and keeps no one out.
		// Each probe gets its own folder, or it would take the others' for abandoned.
		hollow := testenv.Write(t, filepath.Join(t.TempDir(), "hollow"), fmt.Sprintf("#!/bin/sh\nTMPDIR=$(mktemp -d -p %q) exec %q \"$@\"\n",
			t.TempDir(), testenv.Seccomp(t, "SECCOMP_RET_ERRNO", "fcntl")))
		testenv.Must(t, os.Chmod(hollow, 0o700))
		p.probe("--exec", hollow).want(t, "", "broken permit")
		p.semaconf(0, "kit --target host -o ../kit")
		testenv.Contains(t, p.Want(1, hollow, "../kit").Stderr, "broken (stopped at permit)")
		newProject(t).probe("--exec", hollow).want(t, "", "works")
	})
}

func TestTwoCopiesInOneProgramShareAPool(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Contains(t, p.Run(p.withTwoCopies("--permits", "twopools"), "/dev/shm/pool"), "held: <nil> true true\nstill held: true\ndone: <nil> <nil> <nil>\n")
	})
}

func TestLimitExample(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		limit, pool := filepath.Join(p.root, "limit"), filepath.Join(p.root, "pool")
		testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "build", "-o", limit, "./examples/limit")
		start := func() (*exec.Cmd, *bufio.Reader) {
			cmd := p.Command(limit, "-n", "2", pool, "--", "sh", "-c", "echo $LIMIT_INDEX; exec sleep 1000")
			out, err := cmd.StdoutPipe()
			testenv.Must(t, errors.Join(err, cmd.Start()))
			return cmd, bufio.NewReader(out)
		}
		wantIndex := func(out *bufio.Reader, want string) {
			if got, err := out.ReadString('\n'); got != want+"\n" {
				t.Fatalf("the command has index %q (%v), want %s", got, err, want)
			}
		}
		first, out := start()
		wantIndex(out, "0")
		second, out := start()
		wantIndex(out, "1")
		p.Want(124, limit, "-timeout", "50ms", pool, "--", "true")
		third, out := start()

		want := fmt.Sprintf("{pool 2 1 [{0 %d} {1 %d}]}", first.Process.Pid, second.Process.Pid)
		for tries := 0; ; tries++ {
			var d struct {
				Type          string
				Size, Waiting int
				Holders       []struct{ Index, PID int }
			}
			if testenv.Must(t, json.Unmarshal([]byte(p.Run("semaconf", "inspect", pool, "--json")), &d)); fmt.Sprint(d) == want {
				break
			} else if tries == 20 {
				t.Fatalf("inspect says %v, want %s", d, want)
			}
			time.Sleep(50 * time.Millisecond)
		}
		testenv.Contains(t, p.Want(2, "semaconf", "remove", pool).Stderr, "busy")

		// If limit is killed, its command must not run on without a permit.
		testenv.Must(t, second.Process.Kill())
		wantIndex(out, "1")
		_ = second.Wait()
		for _, cmd := range []*exec.Cmd{first, third} {
			testenv.Must(t, cmd.Process.Signal(syscall.SIGTERM))
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) {
				t.Errorf("after SIGTERM: %v", cmd.ProcessState)
			}
		}
		testenv.Contains(t, p.Want(7, limit, "-n", "5", pool, "--", "sh", "-c", "exit 7").Stderr, "keeps its limit of 2")
		p.Want(127, limit, pool, "--", "no-such-command")
		p.Want(125, limit, pool, "true")
		p.semaconf(0, "remove "+pool)
		if left, _ := filepath.Glob(filepath.Join(p.root, ".sema*")); left != nil {
			t.Errorf("left behind: %s", left)
		}
	})
}
