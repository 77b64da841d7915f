//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/testenv"
)

// openTerminal returns the two ends of a real pseudo-terminal.
func (p project) openTerminal() (master, terminal *os.File) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		testenv.Lacks(p.T, "a pseudo-terminal")
	}
	p.T.Cleanup(func() { _ = master.Close() })
	testenv.Must(p.T, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	testenv.Must(p.T, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	testenv.Must(p.T, err)
	return master, terminal
}

// onTerminal returns all that semaconf prints to a terminal.
func (p project) onTerminal(status int, args ...string) string {
	master, terminal := p.openTerminal()
	cmd := p.Command(append([]string{"semaconf"}, args...)...)
	cmd.Stdout, cmd.Stderr = terminal, terminal
	testenv.Must(p.T, cmd.Start())
	testenv.Must(p.T, terminal.Close())
	out, _ := io.ReadAll(master) // Reading a terminal ends with EIO.
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		p.T.Fatalf("%v, want status %d:\n%s", err, status, out)
	}
	return string(out)
}

func TestColourAndProgress(t *testing.T) {
	t.Parallel()
	p := newProject(t).with("TERM=xterm", "NO_COLOR=")
	testenv.Contains(t, p.onTerminal(0, "probe"), "probing "+host+"\r", "\x1b[32mworks\x1b[0m")
	piped := p.semaconf(0, "probe")
	if plain := p.with("NO_COLOR=1").onTerminal(0, "probe") + p.with("TERM=dumb").onTerminal(0, "probe"); strings.Contains(plain, "\x1b") {
		t.Errorf("escape codes despite NO_COLOR or TERM=dumb: %q", plain)
	}
	if strings.ContainsAny(piped.Stdout+piped.Stderr, "\x1b\r") {
		t.Errorf("terminal codes in a pipe: %q", piped.Stdout+piped.Stderr)
	}
}

func TestLostOutputIsAnError(t *testing.T) {
	t.Parallel()
	testenv.Contains(t, newProject(t).Want(2, "sh", "-c", "semaconf table > /dev/full").Stderr, "no space left")
}

func TestBenchRunsEveryBackendAndWorkload(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		var report bench.Report
		testenv.Must(t, json.Unmarshal([]byte(p.semaconf(0, "bench --procs 3 --rounds 6 --time 5ms --format json").Stdout), &report))
		measured := 0
		for _, table := range report.Tables {
			for _, row := range table.Rows {
				if ops := row.OpsPerSec; row.Error != "" || ops.Low <= 0 || ops.Low > ops.Median || ops.Median > ops.High || row.WakeP50 > row.WakeP99 {
					t.Errorf("%s: %+v", table.Name, row)
				}
				measured++
			}
		}
		if measured != 5*7 {
			t.Errorf("%d measurements, want 35", measured)
		}
		p.wantFiles(map[string]string{"doc.go": "package sema\n"})
	})
}
