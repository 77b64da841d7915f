//go:build unix || windows

package probe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/set"
)

// setNames are all the sets that a probe makes in its folder.
var setNames = []string{"set", "full", "one", "several"}

type prober struct {
	program.Build
	traits   set.Traits
	dir      string
	selector []string
	set      *set.Set
	peer     atomic.Pointer[peer]
	hasValue bool
}

func (p *prober) path(name string) string { return filepath.Join(p.dir, name) }

type step struct {
	name string
	try  func() error
}

// probe names each step before trying it, since it may be fatal.
func (p *prober) probe() error {
	for _, step := range []step{
		{"create", p.create},
		{"create-again", p.createAgain},
		{"try-at-zero", func() error { return p.wantCount(0) }},
		{"timed-wait", p.timedWait},
		{"wake", p.wake},
		{"count", p.count},
		{"reset", p.reset},
		{"remove", p.remove},
		{"overflow", p.overflow},
		{"permit", p.permit},
		{"costs", p.costs},
	} {
		say("step", step.name)
		if err := step.try(); err != nil {
			return err
		}
	}
	return nil
}

func (p *prober) create() (err error) {
	if err := os.Mkdir(p.dir, 0o700); err != nil {
		return &failure{verdict: "blocked", errno: errnoName(err), detail: err.Error() + "; set TMPDIR to a writable folder"}
	}
	p.set, err = p.Create(p.path("set"), base.Config{})
	return err
}

func (p *prober) createAgain() error {
	_, err := p.Create(p.path("set"), base.Config{})
	return wantError("a second Create", err, fs.ErrExist)
}

// wantCount checks the count, by asking and then by taking it all.
func (p *prober) wantCount(want int) error {
	s := p.set.At(0)
	n, err := s.Value()
	p.hasValue = !errors.Is(err, errors.ErrUnsupported)
	if p.hasValue && err != nil {
		return err
	} else if p.hasValue && n != want {
		return broken("the count reads %d when it should be %d", n, want)
	}
	for i := 0; i <= want; i++ {
		taken, err := s.TryWait()
		if err != nil {
			return err
		}
		if taken != (i < want) {
			return broken("with a count of %d, try number %d returned %t", want, i+1, taken)
		}
	}
	return nil
}

func (p *prober) timedWait() error {
	const limit = time.Millisecond
	// A signal can cut a sleep short, and a busy machine can hold up a call that
	// never slept. So it takes three full sleeps, and one more for every two short ones.
	for full, short := 0, 0; p.traits.TimedWait && 2*(full-3) < short; {
		if short == 100 {
			return broken("a timed wait returns at once")
		}
		began := time.Now()
		if taken, err := p.set.Sems[0].Sleep(context.Background(), limit); err != nil {
			return err
		} else if taken {
			return broken("a wait at zero succeeded")
		}
		if time.Since(began) >= limit/2 {
			full++
		} else {
			short++
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return wantError("a wait at zero", p.set.At(0).Wait(ctx), context.DeadlineExceeded)
}

// wake blocks first, and only then has an exec'd peer open the set and post.
// A post made earlier, or by a forked child, would get through even where
// semaphores are not shared. There are several rounds because a busy machine
// could let the peer in first, or hold the sleeper up.
func (p *prober) wake() error {
	peer, err := startPeer(p.selector, "peer", p.path("set"))
	if err != nil {
		return err
	}
	p.peer.Store(peer)
	for woken, missed := 0, 0; woken < 3; {
		ok, err := p.wakeOnce(peer)
		switch {
		case err != nil:
			return err
		case ok:
			woken++
		case missed > 0:
			return &failure{verdict: "broken", errno: "ETIMEDOUT", detail: "another process posted, but the waiter slept on: the semaphore is not really shared"}
		default:
			missed++
		}
	}
	return nil
}

func (p *prober) wakeOnce(peer *peer) (woken bool, err error) {
	const headStart, limit = 2 * time.Millisecond, time.Second
	s := p.set.At(0)
	for {
		began := time.Now()
		posted := make(chan error, 1)
		var postTook time.Duration
		time.AfterFunc(headStart, func() {
			err := peer.post()
			postTook = time.Since(began)
			posted <- err
		})
		taken, err := p.sleepUntil(began.Add(limit))
		inTime := time.Since(began) < limit
		if err == nil {
			err = <-posted
		}
		if err != nil || taken && inTime {
			return err == nil, err
		}
		if err := s.Reset(); err != nil || postTook < limit/2 {
			return false, err
		}
		// The peer was too slow for this round to show anything.
	}
}

// sleepUntil makes plain kernel waits where it can. Wait itself would hide a lost
// wake-up, since it looks at the count again every so often.
func (p *prober) sleepUntil(deadline time.Time) (taken bool, err error) {
	if !p.traits.TimedWait {
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		if err := p.set.At(0).Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
			return err == nil, err
		}
		return false, nil
	}
	for left := time.Until(deadline); left > 0 && !taken && err == nil; left = time.Until(deadline) {
		taken, err = p.set.Sems[0].Sleep(context.Background(), left)
	}
	return taken, err
}

func (p *prober) count() error {
	peer := p.peer.Load()
	for _, post := range []func() error{peer.post, p.set.At(0).Post, peer.post} {
		if err := post(); err != nil {
			return err
		}
	}
	// The count must outlast the process that posted.
	if err := peer.finish(); err != nil {
		return err
	}
	return p.wantCount(3)
}

func (p *prober) reset() error {
	s := p.set.At(0)
	if err := errors.Join(s.Post(), s.Post(), s.Reset()); err != nil {
		return err
	}
	return p.wantCount(0)
}

func (p *prober) remove() error {
	if err := p.Remove(p.path("set")); err != nil {
		return err
	}
	if f := p.set.File; f.NamesObjects() && !p.traits.EndsWithHandles && p.Backend.Find(f, 0) == nil {
		return broken("the system still has the semaphore after Remove")
	}
	if err := wantError("Post after Remove", p.set.At(0).Post(), base.ErrRemoved); err != nil {
		return err
	}
	if _, err := p.Open(p.path("set")); !errors.Is(err, fs.ErrNotExist) {
		return wantError("Open after Remove", err, fs.ErrNotExist)
	}
	return p.set.Close()
}

// withSet makes a set, runs fn on it and removes it. The probe never has two
// sets at once, because the machine may have room for only one.
func (p *prober) withSet(name string, c base.Config, fn func(*set.Set) error) error {
	s, err := p.Create(p.path(name), c)
	if err != nil {
		return err
	}
	return errors.Join(fn(s), p.Remove(p.path(name)), s.Close())
}

func (p *prober) overflow() error {
	return p.withSet("full", base.Config{Value: p.traits.MaxValue}, func(s *set.Set) error {
		if !p.hasValue {
			return nil // Post cannot stop at MaxValue where the count cannot be read.
		}
		if n, err := s.At(0).Value(); err != nil {
			return err
		} else if n != p.traits.MaxValue {
			return broken("a count made as %d reads %d", p.traits.MaxValue, n)
		}
		return wantError("Post at MaxValue", s.At(0).Post(), base.ErrOverflow)
	})
}

func wantError(what string, err, want error) error {
	switch {
	case errors.Is(err, want):
		return nil
	case err == nil:
		return broken("%s succeeded", what)
	}
	return fmt.Errorf("%s: %w", what, err)
}
