//go:build sema_futex

package sema

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// From sys/syscall.h and sys/futex.h. FUTEX_PRIVATE_FLAG would keep other processes out.
const (
	sysFutex      = 166
	sysSchedYield = 350
	futexOpWait   = 0
	futexOpWake   = 1
)

// hasFutex goes by the release, because NetBSD 9 kills a process that tries the call.
var hasFutex = sync.OnceValue(func() bool {
	release, _ := syscall.Sysctl("kern.osrelease")
	major, _, _ := strings.Cut(release, ".")
	n, _ := strconv.Atoi(major)
	return n >= 10
})

// futexWait sleeps while word holds value. Its time-out is relative.
func futexWait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	if !hasFutex() {
		futexPoll(word, value, limit)
		return nil
	}
	ts := syscall.NsecToTimespec(int64(limit))
	_, _, errno := syscall.Syscall9(sysFutex, uintptr(unsafe.Pointer(word)), futexOpWait, uintptr(value), uintptr(unsafe.Pointer(&ts)), 0, 0, 0, 0, 0)
	return sleepError("futex", errno)
}

func futexWake(word *atomic.Uint32, n int) {
	if !hasFutex() {
		return
	}
	_, _, _ = syscall.Syscall9(sysFutex, uintptr(unsafe.Pointer(word)), futexOpWake, uintptr(n), 0, 0, 0, 0, 0, 0)
}

func futexYield() { _, _, _ = syscall.RawSyscall(sysSchedYield, 0, 0, 0) }
