//go:build dragonfly || freebsd || netbsd

package sysvsem

import (
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

// Direct implements [Calls] by system calls.
type Direct struct{}

func (Direct) Dialect() Dialect { return Native() }

// From each system's sys/syscall.h. Package syscall lacks them on some ports.
const (
	sysSemget = 221
	sysSemop  = 222

	sysSemctlDragonFly = 220
	sysSemctlFreeBSD   = 510
	sysSemctlNetBSD    = 442
)

func (Direct) Get(key int32, n, flags int) (int32, syscall.Errno) {
	id, _, errno := syscall.Syscall(sysSemget, uintptr(key), uintptr(n), uintptr(flags))
	return int32(id), errno
}

// Control passes union semun by pointer.
func (Direct) Control(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
	trap := uintptr(sysSemctlDragonFly)
	switch runtime.GOOS {
	case "freebsd":
		trap = sysSemctlFreeBSD
	case "netbsd":
		trap = sysSemctlNetBSD
	}
	n, _, errno := syscall.Syscall6(trap, uintptr(id), uintptr(num), uintptr(cmd), uintptr(unsafe.Pointer(&arg)), 0, 0)
	return int(int32(n)), errno
}

func (Direct) Op(id int32, op Op) syscall.Errno {
	_, _, errno := syscall.Syscall(sysSemop, uintptr(id), uintptr(unsafe.Pointer(&op)), 1)
	return errno
}

func (Direct) TimedOp(int32, Op, time.Duration) syscall.Errno { return syscall.ENOSYS }
