package waiter

import (
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A Guard counts the calls that may be using a semaphore's memory or handle, so that
// Close can wait for them. Each semaphore has its own, so that its users slow no others.
//
// A call is counted before it asks whether Close has begun, and Close says that it has
// begun before it looks at the count. So at least one of them sees the other.
type Guard struct {
	calls     atomic.Int32
	quickCall uint32 // 0 or 1
}

// Enter counts a call. Leave must follow.
func (g *Guard) Enter() { g.calls.Add(1) }

// Leave undoes Enter.
func (g *Guard) Leave() { g.calls.Add(-1) }

// IsEntered reports whether a call is between Enter and Leave.
func (g *Guard) IsEntered() bool { return g.calls.Load() != 0 }

// EnterQuickly counts one Wait or Post at a time, and reports whether it is this one.
// If so, LeaveQuickly must follow. That costs half as much as Enter and Leave.
func (g *Guard) EnterQuickly() bool { return atomic.CompareAndSwapUint32(&g.quickCall, 0, 1) }

// LeaveQuickly makes a plain store, because on x86 an atomic one costs as much as
// the call that it ends. It cannot be seen too early: it follows an atomic load or
// a system call, which no later store overtakes. Seen late, it only delays Close.
func (g *Guard) LeaveQuickly() {
	if raceEnabled { // The detector knows only of the ordering that an atomic store gives.
		atomic.StoreUint32(&g.quickCall, 0)
	} else {
		g.quickCall = 0
	}
}

// AwaitCalls returns once no call is counted.
func (g *Guard) AwaitCalls() {
	for waited := time.Duration(0); g.IsEntered() || atomic.LoadUint32(&g.quickCall) != 0; waited += wait.ShortestPause {
		time.Sleep(wait.Pause(waited, time.Millisecond))
	}
}

// The race detector cannot see into shared memory or the kernel. This word shows it
// that a Post happens before a Wait, as package syscall does for Write and Read.
var raceEdge atomic.Uint32

// RaceRelease comes before a post. Without the race detector it costs nothing.
func RaceRelease() {
	if raceEnabled {
		raceEdge.Add(1)
	}
}

// RaceAcquire comes after a count has been taken.
func RaceAcquire() {
	if raceEnabled {
		raceEdge.Load()
	}
}
