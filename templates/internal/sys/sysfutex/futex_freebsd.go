package sysfutex

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/sys"
)

// From sys/syscall.h, sys/umtx.h and time.h. The _PRIVATE operations would keep
// other processes out.
const (
	sysUmtxOp      = 454
	umtxOpWake     = 3
	umtxOpWaitUint = 11
	clockMonotonic = 4
)

// A umtxTime is a time-out that names its clock. A bare timespec would go by the
// real-time clock, so setting that back would lengthen the sleep.
type umtxTime struct {
	timeout syscall.Timespec
	_       uint32 // the flags; with none, the time-out is relative
	clock   uint32
}

// Calls implements wait.Futex.
type Calls struct{}

func (Calls) Available() bool { return true }

// Wait sleeps while word holds value.
func (Calls) Wait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	ts := umtxTime{timeout: syscall.NsecToTimespec(int64(limit)), clock: clockMonotonic}
	_, _, errno := syscall.Syscall6(sysUmtxOp, uintptr(unsafe.Pointer(word)), umtxOpWaitUint, uintptr(value), unsafe.Sizeof(ts), uintptr(unsafe.Pointer(&ts)), 0)
	return sys.SleepError("_umtx_op", errno)
}

// Wake uses a raw call, which Go's scheduler is not told of, because it never blocks.
func (Calls) Wake(word *atomic.Uint32, n int) {
	_, _, _ = syscall.RawSyscall6(sysUmtxOp, uintptr(unsafe.Pointer(word)), umtxOpWake, uintptr(n), 0, 0, 0)
}

func (Calls) Yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
