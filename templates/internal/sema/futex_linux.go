//go:build sema_futex || (sema && (sema_permits || (sema_interop && !android && (amd64 || arm64 || loong64 || mips64 || mips64le || ppc64 || ppc64le || riscv64 || s390x) && !sema_interop_libc)))

package sema

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// From linux/futex.h. FUTEX_PRIVATE_FLAG would keep other processes out.
const (
	futexOpWait = 0
	futexOpWake = 1
)

func hasFutex() bool { return true }

// futexWait sleeps while word holds value. Its time-out is relative, so
// 32-bit systems do not need futex_time64, for which old Android kills.
func futexWait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	ts := syscall.NsecToTimespec(int64(limit))
	_, _, errno := syscall.Syscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexOpWait, uintptr(value), uintptr(unsafe.Pointer(&ts)), 0, 0)
	return sleepError("futex", errno)
}

// futexWake uses a raw call, which Go's scheduler is not told of, because it never blocks.
func futexWake(word *atomic.Uint32, n int) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexOpWake, uintptr(n))
}

func futexYield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) } //nolint:unused // Only the futex back end spins.
