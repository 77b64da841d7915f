//go:build (dragonfly || freebsd || netbsd) && (sema_syscall || (sema && sema_interop && !sema_sysv))

package sema

import (
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

const sysvVia = "syscall"

// From each system's sys/syscall.h. Package syscall lacks them on some ports.
const (
	sysSemget = 221
	sysSemop  = 222

	sysSemctlDragonFly = 220
	sysSemctlFreeBSD   = 510
	sysSemctlNetBSD    = 442
)

func semget(key int32, n, flags int) (int32, syscall.Errno) {
	id, _, errno := syscall.Syscall(sysSemget, uintptr(key), uintptr(n), uintptr(flags))
	return int32(id), errno
}

// semctl passes union semun by pointer.
func semctl(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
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

func semop(id int32, op *sembuf) syscall.Errno {
	_, _, errno := syscall.Syscall(sysSemop, uintptr(id), uintptr(unsafe.Pointer(op)), 1)
	return errno
}

func semtimedop(int32, *sembuf, time.Duration) syscall.Errno { return syscall.ENOSYS }
