package sysfutex

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/sys"
)

// From os/os_sync_wait_on_address.h and os/clock.h.
const (
	osSyncShared    = 1
	osClockAbsolute = 32
)

//go:cgo_import_dynamic libc_dlsym dlsym "/usr/lib/libSystem.B.dylib"

// The assembly file sets this to the address of a jump to the function.
var libcDlsym uintptr

//go:linkname syscall6 syscall.syscall6
func syscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

//go:uintptrescapes
func call(fn, a1, a2, a3, a4, a5, a6 uintptr) (uintptr, syscall.Errno) {
	r, _, errno := syscall6(fn, a1, a2, a3, a4, a5, a6)
	return r, errno
}

type osSyncCalls struct{ wait, wakeAny, wakeAll uintptr }

// osSync looks the calls up by name. They came with macOS 14.4, and a program
// that imported them would not start on an earlier release.
var osSync = sync.OnceValue(func() osSyncCalls {
	find := func(name string) uintptr {
		everywhere := ^uintptr(1) // RTLD_DEFAULT
		fn, _ := call(libcDlsym, everywhere, uintptr(unsafe.Pointer(&append([]byte(name), 0)[0])), 0, 0, 0, 0)
		return fn
	}
	return osSyncCalls{find("os_sync_wait_on_address_with_timeout"), find("os_sync_wake_by_address_any"), find("os_sync_wake_by_address_all")}
})

// Calls implements wait.Futex.
type Calls struct{}

func (Calls) Available() bool { return osSync().wait != 0 }

// Wait sleeps while word holds value. A time-out of zero would be refused.
func (Calls) Wait(word *atomic.Uint32, value uint32, limit time.Duration) error {
	_, errno := call(osSync().wait, uintptr(unsafe.Pointer(word)), uintptr(value), 4, osSyncShared, osClockAbsolute, uintptr(limit+1))
	if errno == syscall.EFAULT || errno == syscall.ENOMEM { // The page was not resident, or the kernel is short for a moment.
		return nil
	}
	return sys.SleepError("os_sync_wait_on_address", errno)
}

func (Calls) Wake(word *atomic.Uint32, n int) {
	fn := osSync().wakeAny
	if n > 1 {
		fn = osSync().wakeAll
	}
	_, _ = call(fn, uintptr(unsafe.Pointer(word)), 4, osSyncShared, 0, 0, 0)
}

// Yield does nothing. Here sched_yield drops the thread to the lowest priority
// for up to a time slice, which on a busy machine costs far more than a sleep.
func (Calls) Yield() {}
