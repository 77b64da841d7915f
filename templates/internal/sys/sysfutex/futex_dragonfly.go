package sysfutex

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/sys"
)

// From sys/syscall.h.
const (
	sysUmtxSleep  = 469
	sysUmtxWakeup = 470
)

// Calls implements wait.Futex.
type Calls struct{}

func (Calls) Available() bool { return true }

// Wait sleeps while word holds value. Its time-out is in microseconds, and zero would mean none.
func (Calls) Wait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	_, _, errno := syscall.Syscall(sysUmtxSleep, uintptr(unsafe.Pointer(word)), uintptr(value), uintptr(limit.Microseconds()+1))
	if errno == syscall.EBUSY { // The word had changed.
		return nil
	}
	return sys.SleepError("umtx_sleep", errno)
}

// Wake uses a raw call, which Go's scheduler is not told of, because it never blocks.
func (Calls) Wake(word *atomic.Uint32, n int) {
	_, _, _ = syscall.RawSyscall(sysUmtxWakeup, uintptr(unsafe.Pointer(word)), uintptr(n), 0)
}

func (Calls) Yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
