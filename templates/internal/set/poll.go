package set

import (
	"sync/atomic"
	"time"
	"unsafe"
)

// Where the system has no timed wait, every waiter polls: one that blocked
// could not be cancelled, and would also take every count from those that poll.
//
// A process that posts and at once waits again would still win nearly every
// time. So a poller that has waited for pollPatience claims the next count,
// and those that came later hold back. The claim lapses unless it is renewed,
// in case its holder dies. A race here changes only who is served first.
const (
	pollPatience = 50 // milliseconds
	pollLease    = 50
)

// pollClaim is shared. It counts wrapping milliseconds of the wall clock,
// as 32-bit systems cannot share a wider atomic value between processes.
type pollClaim struct {
	arrived atomic.Uint32 // when the claimant began to wait; 0 if there is none
	renewed atomic.Uint32
}

// ClaimSize is the room that a claim takes, at the start of a semaphore's slot.
const ClaimSize = int(unsafe.Sizeof(pollClaim{}))

// admits reports whether a caller that has waited for the given time may try now.
func (c *pollClaim) admits(waited time.Duration) bool {
	const rounding = 2 // Clock readings are rounded, and a claimant must still recognise its own claim.
	claimant, renewed := c.arrived.Load(), c.renewed.Load()
	now := uint32(time.Now().UnixMilli())
	arrived := now - uint32(waited.Milliseconds())
	if claimant != 0 && now-renewed < pollLease && int32(arrived-claimant) > rounding {
		return false
	}
	if waited >= pollPatience*time.Millisecond {
		c.renewed.Store(now)
		c.arrived.Store(arrived | 1)
	}
	return true
}

// drop ends the claim. It is called when a caller that was admitted has taken a count.
func (c *pollClaim) drop() { c.arrived.Store(0) }

func (s *Semaphore) takeInTurn(waited time.Duration) (taken bool, err error) {
	if claim := (*pollClaim)(s.Set.Slot(s.Index)); claim.admits(waited) {
		if taken, err = s.Handle.Take(); taken {
			claim.drop()
		}
	}
	return taken, err
}
