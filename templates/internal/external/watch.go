package external

import (
	"time"

	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A post wakes no one if the poster, or the waiter that it woke, is killed half-way, or if it
// is musl's. A sleeper that got up to check would lose its place, so a timer looks for it.

const lookPeriod = 500 * time.Millisecond

// lookLater arranges one look, unless one is due.
func (s *Sem) lookLater(sawCount bool) {
	// A timer made inside a bubble would run on its clock, and end with it.
	if !s.watched.Load() && !wait.InSynctest() && !s.watched.Swap(true) {
		time.AfterFunc(lookPeriod, func() { s.look(sawCount) })
	}
}

// look ends the sleep if two looks in a row have found a count. One may only be on its way to another waiter.
func (s *Sem) look(sawCount bool) {
	s.watched.Store(false)
	if s.waits.Load() == 0 {
		return
	}
	n, err := s.Value()
	s.lookLater(n > 0)
	if err != nil || n > 0 && sawCount {
		s.queue.Interrupt()
	}
}
