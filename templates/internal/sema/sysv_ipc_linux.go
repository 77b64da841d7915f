//go:build (386 || mips || mipsle || ppc64 || ppc64le || s390x) && (sema_syscall || (sema && sema_interop && !sema_sysv))

package sema

import (
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

// These ports reach System V IPC through one system call, ipc. They have no
// semop of their own, and gained the others only in Linux 5.1.

const sysvVia = "syscall"

// From linux/ipc.h.
const (
	ipcCallSemop      = 1
	ipcCallSemget     = 2
	ipcCallSemctl     = 3
	ipcCallSemtimedop = 4

	ipc64 = 0x100 // asks for the current struct semid_ds
)

func semget(key int32, n, flags int) (int32, syscall.Errno) {
	id, _, errno := syscall.Syscall6(syscall.SYS_IPC, ipcCallSemget, uintptr(key), uintptr(n), uintptr(flags), 0, 0)
	return int32(id), errno
}

// semctl passes union semun by pointer, even for commands that do not use it.
func semctl(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
	if cmd == ipcStat {
		cmd |= ipc64
	}
	n, _, errno := syscall.Syscall6(syscall.SYS_IPC, ipcCallSemctl, uintptr(id), uintptr(num), uintptr(cmd), uintptr(unsafe.Pointer(&arg)), 0)
	return int(n), errno
}

func semop(id int32, op *sembuf) syscall.Errno {
	_, _, errno := syscall.Syscall6(syscall.SYS_IPC, ipcCallSemop, uintptr(id), 1, 0, uintptr(unsafe.Pointer(op)), 0)
	return errno
}

func semtimedop(id int32, op *sembuf, limit time.Duration) (errno syscall.Errno) {
	ts := syscall.NsecToTimespec(int64(limit))
	if runtime.GOARCH == "s390x" { // On s390x, ipc takes only five arguments.
		_, _, errno = syscall.Syscall6(syscall.SYS_IPC, ipcCallSemtimedop, uintptr(id), 1, uintptr(unsafe.Pointer(&ts)), uintptr(unsafe.Pointer(op)), 0)
	} else {
		_, _, errno = syscall.Syscall6(syscall.SYS_IPC, ipcCallSemtimedop, uintptr(id), 1, 0, uintptr(unsafe.Pointer(op)), uintptr(unsafe.Pointer(&ts)))
	}
	return errno
}
