//go:build linux && sema_futex && sema_faults && sema_permits

package sema

import (
	"testing"
	"time"
)

// templates/wake_linux_test.go also runs this with the waiter's own timers set to an hour.
func TestPoolWaiterIsWoken(t *testing.T) {
	pool, _ := newSemTestPool(t, 1)
	permit := semTake(t, pool)
	done := startSemAcquire(t.Context(), t, pool, (*Permit).Release)
	time.Sleep(semBrief)
	semMust(t, permit.Release())
	semMust(t, awaitWakeUp(t, done))
}
