//go:build linux && cgo

package interop

import (
	"cmp"
	"context"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/external"
)

// A pair is one semaphore, open on both sides.
type pair struct {
	inGo *external.Sem
	inC  cSem
}

// calls are those that both sides make in the same way.
type calls interface {
	Post() error
	TryWait() (bool, error)
	Value() (int, error)
}

// A side is Go's or C's use of a pair.
type side struct {
	calls
	name  string
	sleep func() (taken bool, err error) // ends only for a wake-up or a signal
}

func (p pair) sides() (inGo, inC side) {
	return side{p.inGo, "Go", func() (bool, error) { return p.inGo.Sleep(context.Background(), 24*time.Hour) }}, side{p.inC, "C", p.inC.sleep}
}

// exercise has each side count and wake for the other.
func (p pair) exercise(patience time.Duration) error {
	inGo, inC := p.sides()
	for _, step := range []func() error{
		func() error { return p.wantCount(startValue) },
		func() error { return wantTake(inGo, true) },
		func() error { return wantTake(inC, true) },
		p.wantEmpty,
		func() error { return p.wake(inGo, inC, patience) },
		p.wantEmpty,
		func() error { return p.wake(inC, inGo, patience) },
		p.wantEmpty,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (p pair) wantCount(want int) error {
	inGo, inC := p.sides()
	for _, s := range []side{inGo, inC} {
		if got, err := s.Value(); err != nil {
			return disagree("%s cannot read the count: %w", s.name, err)
		} else if got != want {
			return disagree("%s reads a count of %d, which should be %d", s.name, got, want)
		}
	}
	return nil
}

func wantTake(s side, want bool) error {
	switch taken, err := s.TryWait(); {
	case err != nil:
		return disagree("%s cannot try to take: %w", s.name, err)
	case taken && !want:
		return disagree("%s took from a count of zero", s.name)
	case !taken && want:
		return disagree("%s could not take from a positive count", s.name)
	}
	return nil
}

func (p pair) wantEmpty() error {
	inGo, inC := p.sides()
	return cmp.Or(p.wantCount(0), wantTake(inGo, false), wantTake(inC, false))
}

// wake posts once the kernel has the sleeper in its queue, so that only a wake-up can end the sleep.
func (p pair) wake(poster, sleeper side, patience time.Duration) error {
	woken := make(chan error, 1)
	go func() {
		for {
			if taken, err := sleeper.sleep(); taken || err != nil {
				woken <- err
				return
			}
		}
	}()
	if err := p.awaitSleep(sleeper, woken, patience); err != nil {
		return err
	}
	if err := poster.Post(); err != nil {
		return disagree("%s cannot post: %w", poster.name, err)
	}
	select {
	case err := <-woken:
		return err
	case <-time.After(patience):
		return disagree("%s posted, and %s slept on", poster.name, sleeper.name)
	}
}

func (p pair) awaitSleep(sleeper side, woken <-chan error, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; {
		late := time.Now().After(deadline) // This comes first, so that a pause of this process is not blamed on the sleeper.
		if asleep, err := hasSleeper(p.inGo); asleep || err != nil {
			return err
		}
		if late {
			return disagree("%s does not sleep where Go's Post would wake it", sleeper.name)
		}
		select {
		case err := <-woken:
			return cmp.Or(err, disagree("%s did not wait at a count of zero", sleeper.name))
		case <-time.After(time.Millisecond):
		}
	}
}

// hasSleeper reports whether the kernel has a thread asleep where Post would wake one.
// It asks for one to be moved from that word to the same word, which wakes no one.
func hasSleeper(s *external.Sem) (bool, error) {
	const futexOpRequeue = 3
	word := unsafe.Pointer(s.Object.(interface{ CountWord() *atomic.Uint32 }).CountWord())
	moved, _, errno := syscall.Syscall6(syscall.SYS_FUTEX, uintptr(word), futexOpRequeue, 0, 1, uintptr(word), 0)
	if errno != 0 {
		return false, os.NewSyscallError("futex", errno)
	}
	return moved > 0, nil
}
