package sysfutex

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/sys"
)

// From sys/syscall.h and sys/futex.h. FUTEX_PRIVATE_FLAG would keep other processes out.
const (
	sysFutex      = 166
	sysSchedYield = 350
	opWait        = 0
	opWake        = 1
)

// hasFutex goes by the release, because NetBSD 9 kills a process that tries the call.
var hasFutex = sync.OnceValue(func() bool {
	release, _ := syscall.Sysctl("kern.osrelease")
	major, _, _ := strings.Cut(release, ".")
	n, _ := strconv.Atoi(major)
	return n >= 10
})

// Calls implements wait.Futex.
type Calls struct{}

func (Calls) Available() bool { return hasFutex() }

// Wait sleeps while word holds value. Its time-out is relative.
func (Calls) Wait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	ts := syscall.NsecToTimespec(int64(limit))
	_, _, errno := syscall.Syscall9(sysFutex, uintptr(unsafe.Pointer(word)), opWait, uintptr(value), uintptr(unsafe.Pointer(&ts)), 0, 0, 0, 0, 0)
	return sys.SleepError("futex", errno)
}

func (Calls) Wake(word *atomic.Uint32, n int) {
	_, _, _ = syscall.Syscall9(sysFutex, uintptr(unsafe.Pointer(word)), opWake, uintptr(n), 0, 0, 0, 0, 0, 0)
}

func (Calls) Yield() { _, _, _ = syscall.RawSyscall(sysSchedYield, 0, 0, 0) }
