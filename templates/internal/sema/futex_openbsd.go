//go:build sema_futex

package sema

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// From sys/futex.h. FUTEX_PRIVATE_FLAG would keep other processes out.
const (
	futexOpWait = 1
	futexOpWake = 2
)

//go:cgo_import_dynamic libc_futex futex "libc.so"
//go:cgo_import_dynamic libc_sched_yield sched_yield "libc.so"

// The assembly file sets each to the address of a jump to the function.
var libcFutex, libcSchedYield uintptr

//go:linkname libcFutexCall syscall.syscall6
func libcFutexCall(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

//go:uintptrescapes
func futexCall(fn, a1, a2, a3, a4 uintptr) (int32, syscall.Errno) {
	r, _, errno := libcFutexCall(fn, a1, a2, a3, a4, 0, 0)
	return int32(r), errno
}

func hasFutex() bool { return true }

// futexWait sleeps while word holds value. Its time-out is relative.
func futexWait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	ts := syscall.NsecToTimespec(int64(limit))
	r, errno := futexCall(libcFutex, uintptr(unsafe.Pointer(word)), futexOpWait, uintptr(value), uintptr(unsafe.Pointer(&ts)))
	if r > 0 { // Older kernels give the error as the result.
		errno = syscall.Errno(r)
	}
	if errno == syscall.ECANCELED { // This is EINTR for a signal whose handler restarts calls.
		return nil
	}
	return sleepError("futex", errno)
}

func futexWake(word *atomic.Uint32, n int) {
	_, _ = futexCall(libcFutex, uintptr(unsafe.Pointer(word)), futexOpWake, uintptr(n), 0)
}

func futexYield() { _, _ = futexCall(libcSchedYield, 0, 0, 0, 0) }
