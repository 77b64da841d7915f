//go:build race

package sema

import "sync/atomic"

// The race detector cannot see into shared memory or the kernel. These functions
// tell it that a Post happens before a Wait, as package syscall does for Write and Read.

var raceEdge atomic.Uint32

func raceRelease() { raceEdge.Add(1) }
func raceAcquire() { raceEdge.Load() }

// The detector knows only of the ordering that an atomic store gives.
func semLeaveQuickly(call *uint32) { atomic.StoreUint32(call, 0) }
