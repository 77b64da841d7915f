//go:build sema

package sema

import (
	"sync/atomic"
	"time"
)

// A semGuard counts the calls that may be using a semaphore's memory or handle, so that
// Close can wait for them. Each semaphore has its own, so that its users slow no others.
//
// A call is counted before it asks whether Close has begun, and Close says that it has
// begun before it looks at the count. So at least one of them sees the other.
type semGuard struct {
	calls     atomic.Int32
	quickCall uint32 // 0 or 1
}

func (g *semGuard) leave() { g.calls.Add(-1) }

// enterQuickly counts one Wait or Post at a time, and reports whether it is this one.
// If so, semLeaveQuickly must follow. That costs half as much as using calls.
func (g *semGuard) enterQuickly() bool { return atomic.CompareAndSwapUint32(&g.quickCall, 0, 1) }

func (g *semGuard) awaitCalls() {
	for waited := time.Duration(0); g.calls.Load() != 0 || atomic.LoadUint32(&g.quickCall) != 0; waited += semShortestPause {
		time.Sleep(semPause(waited, time.Millisecond))
	}
}
