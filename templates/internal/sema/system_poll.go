//go:build sema_libc || sema_sysv || sema_win32

package sema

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

// pollClaim is shared. Its times are wrapping milliseconds of the wall clock,
// as 32-bit systems cannot share a wider atomic value between processes.
type pollClaim struct {
	arrived atomic.Uint32 // when the claimant began to wait; 0 if there is none
	renewed atomic.Uint32
}

// pollSlotSize is the room in the file that the back end needs for claims.
func pollSlotSize() int {
	if backendSleeps {
		return 0
	}
	return int(unsafe.Sizeof(pollClaim{}))
}

func pollStamp(t time.Time) uint32 { return uint32(t.UnixMilli()) | 1 }

// admits reports whether a waiter that arrived at the given time may try now.
func (c *pollClaim) admits(arrived time.Time) bool {
	claimant, renewed := c.arrived.Load(), c.renewed.Load()
	mine, now := pollStamp(arrived), pollStamp(time.Now())
	if claimant != 0 && now-renewed < pollLease && int32(mine-claimant) > 0 {
		return false
	}
	if int32(now-mine) >= pollPatience {
		c.renewed.Store(now)
		c.arrived.Store(mine)
	}
	return true
}

func (c *pollClaim) drop(arrived time.Time) { c.arrived.CompareAndSwap(pollStamp(arrived), 0) }
