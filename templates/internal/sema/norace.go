//go:build !race

package sema

// Without the race detector these do nothing, and cost nothing.

func raceRelease() {}
func raceAcquire() {}
