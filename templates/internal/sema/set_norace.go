//go:build !race

package sema

func raceRelease() {}
func raceAcquire() {}
