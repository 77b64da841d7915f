//go:build linux

package e2e

import (
	"bufio"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// A console is an interactive bash on a terminal, in which $LIMIT is limit's command line up to the "--".
type console struct {
	t      *testing.T
	keys   *os.File
	screen chan byte
}

func (l limiter) openConsole(t *testing.T) console {
	master, terminal := l.openTerminal()
	cmd := l.With("PS1=ready> ", "LC_ALL=C", "HISTFILE=", "LIMIT="+strings.Join(l.words(""), " ")+" --").
		Command(testenv.Need(t, "bash"), "--norc", "--noediting", "-i")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	testenv.Must(t, errors.Join(cmd.Start(), terminal.Close()))
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGHUP) // Bash passes this on to its jobs.
		_ = cmd.Wait()
	})
	c := console{t, master, make(chan byte, 1<<16)}
	go func() {
		for in := bufio.NewReader(master); ; {
			b, err := in.ReadByte()
			if err != nil {
				return
			}
			c.screen <- b
		}
	}()
	c.press("", "ready> ")
	return c
}

// press types keys, and returns what the screen then shows, up to want.
func (c console) press(keys, want string) (shown string) {
	c.t.Helper()
	_, err := c.keys.WriteString(keys)
	testenv.Must(c.t, err)
	for expired := time.After(20 * time.Second); !strings.HasSuffix(shown, want); {
		select {
		case b := <-c.screen:
			shown += string(rune(b))
		case <-expired:
			c.t.Fatalf("after %q the screen shows %q, want %q", keys, shown, want)
		}
	}
	return shown
}

func (c console) wantLastStatus(status string) {
	c.t.Helper()
	testenv.Contains(c.t, c.press("echo status $?\n", "ready> "), "status "+status+"\r")
}

func TestLimitStopsAndGoesOnWithItsCommand(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		c := l.openConsole(t)
		c.press("$LIMIT sh -c 'echo $((6*7)); exec tr a-z A-Z'\n", "42")
		for range 10 {
			testenv.Contains(t, c.press("\x1a", "ready> "), "Stopped")
			l.limit(124, "-try", "true")
			c.press("fg\n", "A-Z'\r\n")
			time.Sleep(100 * time.Millisecond) // This is time for limit to stop again by mistake.
			c.press("awake\n", "AWAKE")
		}
		c.press("\x04", "ready> ")
		c.wantLastStatus("0")

		for _, signal := range []string{"STOP", "TSTP"} {
			testenv.Contains(t, c.press("$LIMIT sh -c 'kill -"+signal+" $$; exit 7'\n", "ready> "), "Stopped")
			c.press("fg\n", "ready> ")
			c.wantLastStatus("7")
		}
	})
}

// No shell would continue a limit that stopped here.
func TestLimitGoesOnIfItsCommandIsStoppedAndContinued(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		cmd := l.Command(l.words("", "sh", "-c", "(sleep 0.3; kill -CONT $$) & kill -STOP $$; exit 7")...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		startJob(t, cmd).wantStatus(7)
		c := l.openConsole(t)
		c.press(`sh -c '$LIMIT sh -c "(sleep 0.3; kill -CONT \$\$) & kill -STOP \$\$"; exit 7'`+"\n", "ready> ")
		c.wantLastStatus("7")
	})
}

func TestLimitLetsCtrlCStopALoop(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		c := l.openConsole(t)
		// Timeout moves to a group of its own, which the terminal does not signal.
		for _, wrapper := range []string{"", "timeout 60"} {
			c.press(`bash -c 'for i in 1 2; do $LIMIT `+wrapper+` sh -c "echo $((6*7)); exec sleep 60"; done'`+"\n", "42")
			time.Sleep(100 * time.Millisecond) // The shell has then become sleep.
			c.press("\x03", "ready> ")
			c.wantLastStatus("130")
		}
		l.hold("").says("0 of 0")
		c.press("bash -c 'for i in 1 2; do $LIMIT true; done'\n", "\n")
		l.awaitWaiters(1)
		c.press("\x03", "ready> ")
		c.wantLastStatus("130")
	})
}
