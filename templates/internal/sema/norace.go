//go:build !race

package sema

// Without the race detector these do nothing, and cost nothing.

func raceRelease() {}
func raceAcquire() {}

// semLeaveQuickly is a plain store, because on x86 an atomic one costs as much as
// the call that it ends. It cannot be seen too early: it follows an atomic load or
// a system call, which no later store overtakes. Seen late, it only delays Close.
func semLeaveQuickly(call *uint32) { *call = 0 }
