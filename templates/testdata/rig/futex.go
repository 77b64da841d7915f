//go:build sema_futex

package sema

import (
	"fmt"
	"math"
	"syscall"
	"time"
	"unsafe"
)

// rigResults gives each system's result in place of Linux's.
var rigResults = map[string]map[syscall.Errno]syscall.Errno{
	"darwin":    {syscall.EAGAIN: 0},                                                // XNU bsd/kern/sys_ulock.c
	"openbsd":   {syscall.EINTR: syscall.ECANCELED},                                 // sys/kern/sys_futex.c
	"netbsd":    {},                                                                 // sys/kern/sys_futex.c
	"dragonfly": {syscall.EAGAIN: syscall.EBUSY, syscall.ETIMEDOUT: syscall.EAGAIN}, // sys/kern/kern_umtx.c
	"freebsd":   {syscall.EAGAIN: 0},                                                // sys/kern/kern_umtx.c
}

func rigFutex(word, op, value uintptr, limit time.Duration) (uintptr, uintptr, syscall.Errno) {
	if rigHas("the futex is private") {
		op |= 128
	}
	ts := syscall.NsecToTimespec(int64(limit))
	_, _, errno := syscall.Syscall6(syscall.SYS_FUTEX, word, op, value, uintptr(unsafe.Pointer(&ts)), 0, 0)
	if own, ok := rigResults[rigOS][errno]; ok {
		errno = own
	}
	return 0, 0, errno
}

// rigBadCall describes a call that the system would refuse. The rig panics with it,
// because no one reads the result of a wake-up, and a timer would hide its failure.
func rigBadCall(number uintptr, args ...uintptr) string {
	return fmt.Sprintf("%s would refuse call %d with the arguments %#x", rigOS, number, args)
}

func rigTimespec(p uintptr) time.Duration {
	return time.Duration((*(**syscall.Timespec)(unsafe.Pointer(&p))).Nano())
}

// rigIsMonotonic reports whether FreeBSD would time a wait by the monotonic clock. It takes
// a bare timespec to mean the real-time clock, which can be set back (sys/kern/kern_umtx.c).
func rigIsMonotonic(size, p uintptr) bool {
	type umtxTime struct {
		_            syscall.Timespec
		flags, clock uint32
	}
	limit := *(**umtxTime)(unsafe.Pointer(&p))
	return size == unsafe.Sizeof(*limit) && limit.flags == 0 && limit.clock == 4
}

// rigCall is the kernel of the systems that are called by number.
//
//go:uintptrescapes
//go:noinline
func rigCall(trap uintptr, a ...uintptr) (uintptr, uintptr, syscall.Errno) {
	switch call := fmt.Sprint(rigOS, " ", trap); {
	case call == "netbsd 166" && rigHas("no futex yet"):
		panic("SIGSYS")
	case call == "netbsd 166" && a[1] == 0:
		return rigFutex(a[0], 0, a[2], rigTimespec(a[3]))
	case call == "netbsd 166" && a[1] == 1, call == "freebsd 454" && a[1] == 3:
		return rigFutex(a[0], 1, a[2], 0)
	case call == "freebsd 454" && a[1] == 11 && rigIsMonotonic(a[3], a[4]):
		return rigFutex(a[0], 0, a[2], rigTimespec(a[4]))
	case call == "dragonfly 469" && a[2] != 0:
		return rigFutex(a[0], 0, a[1], min(time.Duration(a[2])*time.Microsecond, 2*time.Second))
	case call == "dragonfly 470" && a[1] == 1:
		return rigFutex(a[0], 1, 1, 0)
	case call == "dragonfly 470":
		return rigFutex(a[0], 1, math.MaxInt32, 0)
	case call == "netbsd 350", trap == syscall.SYS_SCHED_YIELD:
		return syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
	}
	panic(rigBadCall(trap, a...))
}

func rigSysctl(string) (string, error) {
	if rigHas("no futex yet") {
		return "9.4", nil
	}
	return "10.1", nil
}

// libcFutexCall is the C library of the others. Functions 1 and 2 are the imported ones.
func libcFutexCall(fn, a1, a2, a3, a4, a5, a6 uintptr) (uintptr, uintptr, syscall.Errno) {
	switch call := fmt.Sprint(rigOS, " ", fn); {
	case call == "openbsd 2": // Darwin's sched_yield is left out, because it lowers the thread's priority.
		return rigCall(syscall.SYS_SCHED_YIELD)
	case call == "openbsd 1" && a2 == 1:
		_, _, errno := rigFutex(a1, 0, a3, rigTimespec(a4))
		if a3&2 != 0 { // Some kernels give the error as the result, so half of the calls do.
			return uintptr(errno), 0, 0
		}
		return 0, 0, errno
	case call == "openbsd 1" && a2 == 2:
		return rigFutex(a1, 1, a3, 0)
	case call == "darwin 1" && rigHas("no futex yet"):
		return 0, 0, 0
	case call == "darwin 1" && int(a1) == -2:
		var name []byte
		for p := *(*unsafe.Pointer)(unsafe.Pointer(&a2)); *(*byte)(p) != 0; p = unsafe.Add(p, 1) {
			name = append(name, *(*byte)(p))
		}
		return map[string]uintptr{"os_sync_wait_on_address_with_timeout": 3, "os_sync_wake_by_address_any": 4, "os_sync_wake_by_address_all": 5}[string(name)], 0, 0
	case call == "darwin 3" && a3 == 4 && a4 == 1 && a5 == 32 && a6 != 0:
		return rigFutex(a1, 0, a2, time.Duration(a6))
	case call == "darwin 4" && a2 == 4 && a3 == 1:
		return rigFutex(a1, 1, 1, 0)
	case call == "darwin 5" && a2 == 4 && a3 == 1:
		return rigFutex(a1, 1, math.MaxInt32, 0)
	}
	panic(rigBadCall(fn, a1, a2, a3, a4, a5, a6))
}
