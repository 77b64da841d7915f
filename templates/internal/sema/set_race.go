//go:build race

package sema

import "sync/atomic"

// The race detector sees neither shared memory nor the kernel. These give it
// the edge from a Post to a Wait, as package syscall does for Write and Read.

var raceEdge atomic.Uint32

func raceRelease() { raceEdge.Add(1) }
func raceAcquire() { raceEdge.Load() }
