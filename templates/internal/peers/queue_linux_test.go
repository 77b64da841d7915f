//go:build sema_peer && !sema_peer_musl

package peers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sysv"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Long sleeps, which keep a waiter's place in the kernel's queue. Through musl there are none.
// The waits here have no deadline, so one that nothing ends lasts until the test gives up.

// severalShortSleeps is time enough for a waiter that gets up now and then to have done so.
const severalShortSleeps = 100 * time.Millisecond

var sysvSets = set.Sets{Backend: sysv.Backend{Calls: calls}}

// A shared is an External, or a semaphore of a System V set, that C programs can open.
type shared struct {
	semaphore
	t       *testing.T
	close   func() error
	args    []string // for a peer
	path    string   // of a set
	counter *peer
}

type semaphore interface {
	Wait(context.Context) error
	Post() error
	Value() (int, error)
}

func newShared(t *testing.T, kind string) *shared {
	if kind != "set" {
		p := newPlace(t, kind)
		return sharedAt(t, kind, p, p.mustCreate(t, 0))
	}
	path := filepath.Join(sematest.TempDir(t), "set")
	s, err := sysvSets.Create(path, base.Config{Len: 1, Mode: 0o600})
	sematest.Must(t, err)
	id := s.At(0).Identity().ID
	t.Cleanup(func() {
		_, _ = calls.Control(int32(id), 0, dialect.Remove, nil) // The test may have removed it.
		_ = s.Close()                                           // The test may have closed it.
	})
	return &shared{semaphore: s.At(0), t: t, close: s.Close, args: []string{kind, strconv.Itoa(id), "open"}, path: path}
}

func sharedAt(t *testing.T, kind string, p *place, e *sema.External) *shared {
	return &shared{semaphore: e, t: t, close: e.Close, args: []string{kind, p.name, "open"}}
}

func forShared(t *testing.T, body func(t *testing.T, s *shared)) {
	for _, kind := range []string{"unnamed", "named", "sysv", "set"} {
		t.Run(kind, func(t *testing.T) { body(t, newShared(t, kind)) })
	}
}

// awaitSleepers returns once the kernel's queue has n.
func (s *shared) awaitSleepers(n int) {
	s.t.Helper()
	if s.counter == nil {
		s.counter = startPeer(s.t, "SEMA_PEER", s.args...)
	}
	sematest.Eventually(s.t, fmt.Sprint(n, " sleepers"), func() bool { return s.counter.do("sleepers", 0, n) == nil })
}

// asleep starts a wait, and returns once that is the nth in the kernel's queue.
func (s *shared) asleep(n int, wait func() error) <-chan error {
	s.t.Helper()
	done := inBackground(wait)
	s.awaitSleepers(n)
	return done
}

func (s *shared) goWaiter(ctx context.Context) func() error {
	return func() error { return s.Wait(ctx) }
}

func (s *shared) cWaiter() func() error {
	c := startPeer(s.t, "SEMA_PEER", s.args...)
	return func() error { return c.do("wait", 1, 1) }
}

func inBackground(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

func wantEnd(t *testing.T, done <-chan error, want error) {
	t.Helper()
	select {
	case err := <-done:
		sematest.WantErr(t, "the call", err, want)
	case <-time.After(sematest.Ample):
		panic(t.Name() + ": a call did not end") // The test's clean-up would wait for it.
	}
}

func TestPeerOrder(t *testing.T) {
	forShared(t, func(t *testing.T, s *shared) {
		waits := []func() error{s.cWaiter(), s.goWaiter(context.Background()), s.cWaiter()}
		served := make(chan int, len(waits))
		var ends []<-chan error
		for i, wait := range waits {
			ends = append(ends, s.asleep(i+1, func() error {
				defer func() { served <- i }()
				return wait()
			}))
		}
		runtime.GC() // It signals threads, but must spare those that sleep.
		time.Sleep(severalShortSleeps)
		for want := range waits {
			s.awaitSleepers(len(waits) - want)
			sematest.Must(t, s.Post())
			if got := <-served; got != want {
				t.Errorf("post %d served waiter %d; waiter 1 is Go's", want, got)
			}
		}
		for _, done := range ends {
			wantEnd(t, done, nil)
		}
	})
}

// One context serves three sleeps, as its watch is kept from the second on.
func TestPeerCancelEndsSleep(t *testing.T) {
	forShared(t, func(t *testing.T, s *shared) {
		for _, earlier := range []int{0, 2} {
			ctx, cancel := context.WithCancel(context.Background())
			for range earlier {
				done := s.asleep(1, s.goWaiter(ctx))
				sematest.Must(t, s.Post())
				wantEnd(t, done, nil)
			}
			done, behind := s.asleep(1, s.goWaiter(ctx)), s.asleep(2, s.cWaiter())
			cancel()
			wantEnd(t, done, context.Canceled)
			sematest.Must(t, s.Post())
			wantEnd(t, behind, nil)
		}
	})
}

func TestPeerCloseEndsSleep(t *testing.T) {
	forShared(t, func(t *testing.T, s *shared) {
		done, queued := s.asleep(1, s.goWaiter(context.Background())), inBackground(s.goWaiter(context.Background()))
		wantEnd(t, inBackground(s.close), nil)
		wantEnd(t, done, fs.ErrClosed)
		wantEnd(t, queued, fs.ErrClosed)
		s.awaitSleepers(0)
	})
}

func TestPeerRemovalEndsSleep(t *testing.T) {
	for name, remove := range map[string]func(path string) error{
		"Remove":   sysvSets.Remove,
		"delete":   os.Remove,
		"truncate": func(path string) error { return os.Truncate(path, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShared(t, "set")
			done := s.asleep(1, s.goWaiter(context.Background()))
			sematest.Must(t, remove(s.path))
			wantEnd(t, done, sema.ErrRemoved)
		})
	}
	t.Run("External", func(t *testing.T) {
		p := newPlace(t, "sysv")
		s := sharedAt(t, "sysv", p, p.mustCreate(t, 0))
		done := s.asleep(1, s.goWaiter(context.Background()))
		removeSysVSet(keyOf(t, p))
		wantEnd(t, done, sema.ErrRemoved)
	})
}

// The cancellations fall before, around and after the start of the sleep.
func TestPeerCancelRacesWithSleep(t *testing.T) {
	forShared(t, func(t *testing.T, s *shared) {
		for round := range 400 {
			ctx, cancel := context.WithCancel(context.Background())
			done := inBackground(s.goWaiter(ctx))
			for began := time.Now(); time.Since(began) < time.Duration(round)*time.Microsecond/4; {
				continue
			}
			cancel()
			wantEnd(t, done, context.Canceled)
		}
	})
}

// ignoreInterrupts has the process ignore SIGURG until the test ends.
func ignoreInterrupts(t *testing.T) {
	signal.Ignore(syscall.SIGURG)
	t.Cleanup(func() {
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, syscall.SIGURG)
		signal.Stop(caught)
	})
}

func TestPeerSignalIgnored(t *testing.T) {
	forShared(t, func(t *testing.T, s *shared) {
		ignoreInterrupts(t)
		ctx, cancel := context.WithCancel(context.Background())
		done := s.asleep(1, s.goWaiter(ctx))
		cancel()
		wantEnd(t, done, context.Canceled)
		if !signal.Ignored(syscall.SIGURG) {
			t.Error("the signal is no longer ignored")
		}
	})
}

// A program may ignore every signal as it begins to shut down.
func TestPeerSignalIgnoredDuringSleep(t *testing.T) {
	forShared(t, func(t *testing.T, s *shared) {
		done := s.asleep(1, s.goWaiter(context.Background()))
		ignoreInterrupts(t)
		wantEnd(t, inBackground(s.close), nil)
		wantEnd(t, done, fs.ErrClosed)
	})
}

func TestPeerSignalBlocked(t *testing.T) {
	forShared(t, func(t *testing.T, s *shared) {
		ctx, cancel := context.WithCancel(context.Background())
		done := s.asleep(1, func() error {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			var blocked, before unix.Sigset_t
			blocked.Val[0] = 1 << (syscall.SIGURG - 1)
			return errors.Join(unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before), s.Wait(ctx), unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil))
		})
		cancel()
		wantEnd(t, done, context.Canceled)
	})
}

// Long sleepers must leave threads for the rest, and every waiter must still hear a post and its context.
func TestPeerMoreWaitersThanThreads(t *testing.T) {
	for _, kind := range []string{"named", "set"} {
		t.Run(kind, func(t *testing.T) {
			ctx, cancel := context.WithCancel(context.Background())
			n := cap(wait.Threads) + 4
			all, ends := make([]*shared, n), make([]<-chan error, n)
			for i := range all {
				all[i] = newShared(t, kind)
				ends[i] = all[i].asleep(1, all[i].goWaiter(ctx))
			}
			for i := 1; i < n; i += 2 {
				sematest.Must(t, all[i].Post())
				wantEnd(t, ends[i], nil)
			}
			cancel()
			for i := 0; i < n; i += 2 {
				wantEnd(t, ends[i], context.Canceled)
			}
		})
	}
}
