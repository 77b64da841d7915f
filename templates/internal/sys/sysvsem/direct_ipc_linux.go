//go:build 386 || mips || mipsle || ppc64 || ppc64le || s390x

package sysvsem

import (
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

// These ports reach System V IPC through one system call, ipc. They have no
// semop of their own, and gained the others only in Linux 5.1.

// Direct implements [Calls] by system calls.
type Direct struct{}

func (Direct) Dialect() Dialect { return Native() }

// From linux/ipc.h.
const (
	ipcCallSemop      = 1
	ipcCallSemget     = 2
	ipcCallSemctl     = 3
	ipcCallSemtimedop = 4

	ipc64 = 0x100 // asks for the current struct semid_ds
)

func (Direct) Get(key int32, n, flags int) (int32, syscall.Errno) {
	id, _, errno := syscall.Syscall6(syscall.SYS_IPC, ipcCallSemget, uintptr(key), uintptr(n), uintptr(flags), 0, 0)
	return int32(id), errno
}

// Control passes union semun by pointer, even for commands that do not use it.
func (Direct) Control(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
	if cmd == Native().Stat {
		cmd |= ipc64
	}
	n, _, errno := syscall.Syscall6(syscall.SYS_IPC, ipcCallSemctl, uintptr(id), uintptr(num), uintptr(cmd), uintptr(unsafe.Pointer(&arg)), 0)
	return int(n), errno
}

func (Direct) Op(id int32, op Op) syscall.Errno {
	_, _, errno := syscall.Syscall6(syscall.SYS_IPC, ipcCallSemop, uintptr(id), 1, 0, uintptr(unsafe.Pointer(&op)), 0)
	return errno
}

func (Direct) TimedOp(id int32, op Op, limit time.Duration) (errno syscall.Errno) {
	ts := syscall.NsecToTimespec(int64(limit))
	if runtime.GOARCH == "s390x" { // On s390x, ipc takes only five arguments.
		_, _, errno = syscall.Syscall6(syscall.SYS_IPC, ipcCallSemtimedop, uintptr(id), 1, uintptr(unsafe.Pointer(&ts)), uintptr(unsafe.Pointer(&op)), 0)
	} else {
		_, _, errno = syscall.Syscall6(syscall.SYS_IPC, ipcCallSemtimedop, uintptr(id), 1, 0, uintptr(unsafe.Pointer(&op)), uintptr(unsafe.Pointer(&ts)))
	}
	return errno
}
