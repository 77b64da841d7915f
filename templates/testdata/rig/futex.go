package rig

import (
	"fmt"
	"math"
	"syscall"
	"time"
	"unsafe"
)

// results gives each system's result in place of Linux's.
var results = map[string]map[syscall.Errno]syscall.Errno{
	"darwin":    {syscall.EAGAIN: 0},                                                // XNU bsd/kern/sys_ulock.c
	"openbsd":   {syscall.EINTR: syscall.ECANCELED},                                 // sys/kern/sys_futex.c
	"netbsd":    {},                                                                 // sys/kern/sys_futex.c
	"dragonfly": {syscall.EAGAIN: syscall.EBUSY, syscall.ETIMEDOUT: syscall.EAGAIN}, // sys/kern/kern_umtx.c
	"freebsd":   {syscall.EAGAIN: 0},                                                // sys/kern/kern_umtx.c
}

func futex(word, op, value uintptr, limit time.Duration) (uintptr, uintptr, syscall.Errno) {
	if has("the futex is private") {
		op |= 128
	}
	ts := syscall.NsecToTimespec(int64(limit))
	_, _, errno := syscall.Syscall6(syscall.SYS_FUTEX, word, op, value, uintptr(unsafe.Pointer(&ts)), 0, 0)
	if own, ok := results[goos][errno]; ok {
		errno = own
	}
	return 0, 0, errno
}

// badCall describes a call that the system would refuse. The rig panics with it,
// because no one reads the result of a wake-up, and a timer would hide its failure.
func badCall(number uintptr, args ...uintptr) string {
	return fmt.Sprintf("%s would refuse call %d with the arguments %#x", goos, number, args)
}

func timespec(p uintptr) time.Duration {
	return time.Duration((*(**syscall.Timespec)(unsafe.Pointer(&p))).Nano())
}

// isMonotonic reports whether FreeBSD would time a wait by the monotonic clock. It takes
// a bare timespec to mean the real-time clock, which can be set back (sys/kern/kern_umtx.c).
func isMonotonic(size, p uintptr) bool {
	type umtxTime struct {
		_            syscall.Timespec
		flags, clock uint32
	}
	limit := *(**umtxTime)(unsafe.Pointer(&p))
	return size == unsafe.Sizeof(*limit) && limit.flags == 0 && limit.clock == 4
}

// Syscall is the kernel of the systems that are called by number.
//
//go:uintptrescapes
//go:noinline
func Syscall(trap uintptr, a ...uintptr) (uintptr, uintptr, syscall.Errno) {
	switch call := fmt.Sprint(goos, " ", trap); {
	case call == "netbsd 166" && has("no futex yet"):
		panic("SIGSYS")
	case call == "netbsd 166" && a[1] == 0:
		return futex(a[0], 0, a[2], timespec(a[3]))
	case call == "netbsd 166" && a[1] == 1, call == "freebsd 454" && a[1] == 3:
		return futex(a[0], 1, a[2], 0)
	case call == "freebsd 454" && a[1] == 11 && isMonotonic(a[3], a[4]):
		return futex(a[0], 0, a[2], timespec(a[4]))
	case call == "dragonfly 469" && a[2] != 0:
		return futex(a[0], 0, a[1], min(time.Duration(a[2])*time.Microsecond, 2*time.Second))
	case call == "dragonfly 470" && a[1] == 1:
		return futex(a[0], 1, 1, 0)
	case call == "dragonfly 470":
		return futex(a[0], 1, math.MaxInt32, 0)
	case call == "netbsd 350", trap == syscall.SYS_SCHED_YIELD:
		return syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
	}
	panic(badCall(trap, a...))
}

// Sysctl gives NetBSD's release.
func Sysctl(string) (string, error) {
	if has("no futex yet") {
		return "9.4", nil
	}
	return "10.1", nil
}

// Libc is the C library of the others. Functions 1 and 2 are the imported ones.
func Libc(fn, a1, a2, a3, a4, a5, a6 uintptr) (uintptr, uintptr, syscall.Errno) {
	switch call := fmt.Sprint(goos, " ", fn); {
	case call == "openbsd 2": // Darwin's sched_yield is left out, because it lowers the thread's priority.
		return Syscall(syscall.SYS_SCHED_YIELD)
	case call == "openbsd 1" && a2 == 1:
		_, _, errno := futex(a1, 0, a3, timespec(a4))
		if a3&2 != 0 { // Some kernels give the error as the result, so half of the calls do.
			return uintptr(errno), 0, 0
		}
		return 0, 0, errno
	case call == "openbsd 1" && a2 == 2:
		return futex(a1, 1, a3, 0)
	case call == "darwin 1" && has("no futex yet"):
		return 0, 0, 0
	case call == "darwin 1" && int(a1) == -2:
		var name []byte
		for p := *(*unsafe.Pointer)(unsafe.Pointer(&a2)); *(*byte)(p) != 0; p = unsafe.Add(p, 1) {
			name = append(name, *(*byte)(p))
		}
		return map[string]uintptr{"os_sync_wait_on_address_with_timeout": 3, "os_sync_wake_by_address_any": 4, "os_sync_wake_by_address_all": 5}[string(name)], 0, 0
	case call == "darwin 3" && a3 == 4 && a4 == 1 && a5 == 32 && a6 != 0:
		return futex(a1, 0, a2, time.Duration(a6))
	case call == "darwin 4" && a2 == 4 && a3 == 1:
		return futex(a1, 1, 1, 0)
	case call == "darwin 5" && a2 == 4 && a3 == 1:
		return futex(a1, 1, math.MaxInt32, 0)
	}
	panic(badCall(fn, a1, a2, a3, a4, a5, a6))
}
