//go:build (darwin || netbsd) && sema_futex

package sema

import (
	"sync/atomic"
	"time"
)

// futexPoll takes the place of futexWait on a release that has no futex.
func futexPoll(word *atomic.Uint32, value uint32, limit time.Duration) {
	began := semClock()
	for waited := time.Duration(0); waited < limit && word.Load() == value; waited = semClock() - began {
		time.Sleep(semPause(waited, 2*time.Millisecond))
	}
}
