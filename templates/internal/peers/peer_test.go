//go:build sema_peer

package peers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// Externals against a real C program. SEMA_PEER is the command that runs
// templates/testdata/peer/peer.c, with a line for each word.

type peer struct {
	t        *testing.T
	in       io.Writer
	out      *bufio.Scanner
	greeting string
}

// startPeer runs the command in the given variable, and waits until it has its semaphore.
func startPeer(t *testing.T, variable string, args ...string) *peer {
	t.Helper()
	words := append(strings.Split(os.Getenv(variable), "\n"), args...)
	cmd := exec.CommandContext(sematest.Context(t), words[0], words[1:]...)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	sematest.Must(t, err)
	out, err := cmd.StdoutPipe()
	sematest.Must(t, errors.Join(err, cmd.Start()))
	t.Cleanup(func() { sematest.Must(t, errors.Join(in.Close(), cmd.Wait())) })
	c := &peer{t: t, in: in, out: bufio.NewScanner(out)}
	if !c.out.Scan() {
		t.Fatalf("%q did not start", words)
	}
	c.greeting = c.out.Text()
	return c
}

// do has the peer run a command up to n times, and requires it to succeed want times.
func (c *peer) do(command string, n, want int) error {
	if _, err := fmt.Fprintln(c.in, command, n); err != nil {
		return err
	}
	if !c.out.Scan() || c.out.Text() != strconv.Itoa(want) {
		return fmt.Errorf("the peer answered %q to %s %d, want %d", c.out.Text(), command, n, want)
	}
	return nil
}

// exchangeWith has each side wake the other, and then count the other's posts.
func (c *peer) exchangeWith(e *sema.External) {
	t := c.t
	wantWakeUp(t, e, func() { sematest.Must(t, c.do("post", 1, 1)) })
	ctx := sematest.Context(t)
	done := wantBlocked(t, func() error { return e.Wait(ctx) })
	sematest.Must(t, c.do("post", 4, 4))
	sematest.Must(t, <-done)
	wantCount(t, e, 3)

	done = wantBlocked(t, func() error { return c.do("wait", 1, 1) })
	sematest.Must(t, errors.Join(e.Post(), <-done, e.Post(), e.Post(), c.do("try", 9, 2)))
	wantCount(t, e, 0)
}

// adoptPeersSet removes a System V set that the peer has made, when the test ends.
var adoptPeersSet = func(*testing.T, *place) {}

func TestPeerBothWays(t *testing.T) {
	t.Run("C creates", func(t *testing.T) {
		forKinds(t, allKinds, func(t *testing.T, kind string, p *place) {
			c := startPeer(t, "SEMA_PEER", kind, p.name, "create")
			if kind == "sysv" {
				adoptPeersSet(t, p)
			}
			c.exchangeWith(p.mustOpen(t))
		})
	})
	t.Run("Go creates", func(t *testing.T) {
		forKinds(t, allKinds, func(t *testing.T, kind string, p *place) {
			e := p.mustCreate(t, 2)
			c := startPeer(t, "SEMA_PEER", kind, p.name, "open")
			sematest.Must(t, c.do("try", 9, 2))
			c.exchangeWith(e)
		})
	})
}

// There are as many posts as the waiters need, and no more. So a count or
// a wake-up that a cancelled Wait has lost leaves someone asleep.
func TestPeerCrowd(t *testing.T) {
	forKinds(t, allKinds, func(t *testing.T, kind string, p *place) {
		const teams, each = 3, 400
		e, ctx := p.mustCreate(t, 0), sematest.Context(t)
		var jobs []func() error
		for i := 0; i < teams; i++ {
			cWaiter, cPoster := startPeer(t, "SEMA_PEER", kind, p.name, "open"), startPeer(t, "SEMA_PEER", kind, p.name, "open")
			goWaiter := p.mustOpen(t)
			jobs = append(jobs,
				func() error { return cWaiter.do("wait", each, each) },
				func() error { return waitImpatiently(ctx, goWaiter, each) },
				func() error { return postInBursts(each, e.Post) },
				func() error { return postInBursts(each, func() error { return cPoster.do("post", 1, 1) }) })
		}
		done := make(chan error)
		for _, job := range jobs {
			go func() { done <- job() }()
		}
		for range jobs {
			if err := <-done; err != nil {
				t.Error(err)
			}
		}
		wantCount(t, e, 0)
	})
}

// postInBursts pauses now and then, so that waiters fall asleep and give up.
func postInBursts(n int, post func() error) (err error) {
	for i := 0; i < n && err == nil; i++ {
		if i%8 == 0 {
			time.Sleep(time.Millisecond)
		}
		err = post()
	}
	return err
}

// waitImpatiently takes n counts, with waits that are cancelled or time out almost at once.
func waitImpatiently(ctx context.Context, e *sema.External, n int) error {
	for round := 0; n > 0 && ctx.Err() == nil; round++ {
		patience := time.Duration(1+round%7) * 50 * time.Microsecond
		brief, cancel := context.WithTimeout(ctx, patience*time.Duration(1+round%2*1000))
		timer := time.AfterFunc(2*patience, cancel)
		err := e.Wait(brief)
		timer.Stop()
		cancel()
		if err == nil {
			n--
		} else if !errors.Is(err, brief.Err()) {
			return err
		}
	}
	return ctx.Err()
}
