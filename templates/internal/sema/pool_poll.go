//go:build sema_permits && sema && !sema_futex && !linux

package sema

import (
	"errors"
	"sync/atomic"
	"time"
)

// This build has no futex that it may use, so a pool's waiters poll.

func hasFutex() bool { return false }

// Nothing calls these, since hasFutex says not to.

func futexWait(*atomic.Uint32, uint32, time.Duration) error { return errors.ErrUnsupported }
func futexWake(*atomic.Uint32, int)                         {}
