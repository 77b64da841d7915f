package sysfutex

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/sys"
)

// From linux/futex.h. FUTEX_PRIVATE_FLAG would keep other processes out.
const (
	opWait = 0
	opWake = 1
)

// Calls implements wait.Futex.
type Calls struct{}

func (Calls) Available() bool { return true }

// Wait sleeps while word holds value. Its time-out is relative, so
// 32-bit systems do not need futex_time64, for which old Android kills.
func (Calls) Wait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	ts := syscall.NsecToTimespec(int64(limit))
	_, _, errno := syscall.Syscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(word)), opWait, uintptr(value), uintptr(unsafe.Pointer(&ts)), 0, 0)
	return sys.SleepError("futex", errno)
}

// Wake uses a raw call, which Go's scheduler is not told of, because it never blocks.
func (Calls) Wake(word *atomic.Uint32, n int) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(word)), opWake, uintptr(n))
}

func (Calls) Yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
