//go:build (darwin || netbsd) && sema_futex

package sema

import (
	"sync/atomic"
	"time"
)

// futexPoll takes the place of futexWait on a release that has no futex.
// Its pauses grow to 2 ms.
func futexPoll(word *atomic.Uint32, value uint32, limit time.Duration) {
	for began, waited := semClock(), time.Duration(0); waited < limit && word.Load() == value; waited = semClock() - began {
		time.Sleep(semMin(50*time.Microsecond+waited/4, 2*time.Millisecond))
	}
}
