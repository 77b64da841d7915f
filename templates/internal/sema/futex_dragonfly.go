//go:build sema_futex

package sema

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// From sys/syscall.h.
const (
	sysUmtxSleep  = 469
	sysUmtxWakeup = 470
)

func hasFutex() bool { return true }

// futexWait sleeps while word holds value. Its time-out is in microseconds, and zero would mean none.
func futexWait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	_, _, errno := syscall.Syscall(sysUmtxSleep, uintptr(unsafe.Pointer(word)), uintptr(value), uintptr(limit.Microseconds()+1))
	if errno == syscall.EBUSY { // The word had changed.
		return nil
	}
	return sleepError("umtx_sleep", errno)
}

// futexWake uses a raw call, which Go's scheduler is not told of, because it never blocks.
func futexWake(word *atomic.Uint32, n int) {
	_, _, _ = syscall.RawSyscall(sysUmtxWakeup, uintptr(unsafe.Pointer(word)), uintptr(n), 0)
}

func futexYield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
