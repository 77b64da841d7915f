//go:build !race && (sema_unnamed || sema_sysv || sema_named || sema_win32)

package sema

func raceRelease() {}
func raceAcquire() {}
