package external

import (
	"errors"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A post wakes no one if the poster is killed half-way, if the waiter that it woke is killed,
// or if the poster uses musl. A sleeper that woke to check for that would lose its place in
// the kernel's queue, so a timer checks instead.

const lookPeriod = 500 * time.Millisecond

// lookLater arranges one look, unless one is due.
func (s *Sem) lookLater(sawCount bool) {
	// A timer made inside a bubble would run on its clock, and end with it.
	if !s.watched.Load() && !wait.InSynctest() && !s.watched.Swap(true) {
		time.AfterFunc(lookPeriod, func() { s.look(sawCount) })
	}
}

// look ends the sleep if musl has flagged a sleeper in the count, or if two looks in a row
// have found the count positive. One look could meet a count that is on its way to another waiter.
func (s *Sem) look(sawCount bool) {
	s.watched.Store(false)
	if s.waits.Load() == 0 {
		return
	}
	n, err := s.Value()
	s.lookLater(n > 0)
	if errors.Is(err, base.ErrMismatch) || n > 0 && sawCount {
		s.interrupt()
	}
}
