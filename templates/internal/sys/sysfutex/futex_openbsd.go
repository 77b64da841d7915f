package sysfutex

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/sys"
)

// From sys/futex.h. FUTEX_PRIVATE_FLAG would keep other processes out.
const (
	opWait = 1
	opWake = 2
)

//go:cgo_import_dynamic libc_futex futex "libc.so"
//go:cgo_import_dynamic libc_sched_yield sched_yield "libc.so"

// The assembly file sets each to the address of a jump to the function.
var libcFutex, libcSchedYield uintptr

//go:linkname syscall6 syscall.syscall6
func syscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

//go:uintptrescapes
func call(fn, a1, a2, a3, a4 uintptr) (int32, syscall.Errno) {
	r, _, errno := syscall6(fn, a1, a2, a3, a4, 0, 0)
	return int32(r), errno
}

// Calls implements wait.Futex.
type Calls struct{}

func (Calls) Available() bool { return true }

// Wait sleeps while word holds value. Its time-out is relative.
func (Calls) Wait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	ts := syscall.NsecToTimespec(int64(limit))
	r, errno := call(libcFutex, uintptr(unsafe.Pointer(word)), opWait, uintptr(value), uintptr(unsafe.Pointer(&ts)))
	if r > 0 { // Older kernels give the error as the result.
		errno = syscall.Errno(r)
	}
	if errno == syscall.ECANCELED { // This is EINTR for a signal whose handler restarts calls.
		return nil
	}
	return sys.SleepError("futex", errno)
}

func (Calls) Wake(word *atomic.Uint32, n int) {
	_, _ = call(libcFutex, uintptr(unsafe.Pointer(word)), opWake, uintptr(n), 0)
}

func (Calls) Yield() { _, _ = call(libcSchedYield, 0, 0, 0, 0) }
