//go:build sema_futex

package sema

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// From sys/syscall.h and sys/umtx.h. The _PRIVATE operations would keep other
// processes out.
const (
	sysUmtxOp      = 454
	umtxOpWake     = 3
	umtxOpWaitUint = 11
)

func hasFutex() bool { return true }

// futexWait sleeps while word holds value. A time-out of the size of a
// timespec is relative.
func futexWait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	ts := syscall.NsecToTimespec(int64(limit))
	_, _, errno := syscall.Syscall6(sysUmtxOp, uintptr(unsafe.Pointer(word)), umtxOpWaitUint, uintptr(value), unsafe.Sizeof(ts), uintptr(unsafe.Pointer(&ts)), 0)
	return sleepError("_umtx_op", errno)
}

// futexWake uses a raw call, which Go's scheduler is not told of, because it never blocks.
func futexWake(word *atomic.Uint32, n int) {
	_, _, _ = syscall.RawSyscall6(sysUmtxOp, uintptr(unsafe.Pointer(word)), umtxOpWake, uintptr(n), 0, 0, 0)
}

func futexYield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
