//go:build !(386 || mips || mipsle || ppc64 || ppc64le || s390x)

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

// ipc64 asks for the current struct semid_ds on ports that also have an old
// one. The others refuse the flag.
const ipc64 = 0x100

func (Direct) Get(key int32, n, flags int) (int32, syscall.Errno) {
	id, _, errno := syscall.Syscall(syscall.SYS_SEMGET, uintptr(key), uintptr(n), uintptr(flags))
	return int32(id), errno
}

// Control passes union semun by value.
func (Direct) Control(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
	if cmd == Native().Stat && (runtime.GOARCH == "arm" || runtime.GOARCH == "mips64" || runtime.GOARCH == "mips64le") {
		cmd |= ipc64
	}
	n, _, errno := syscall.Syscall6(syscall.SYS_SEMCTL, uintptr(id), uintptr(num), uintptr(cmd), uintptr(arg), 0, 0)
	return int(n), errno
}

func (Direct) Op(id int32, op Op) syscall.Errno {
	_, _, errno := syscall.Syscall(syscall.SYS_SEMOP, uintptr(id), uintptr(unsafe.Pointer(&op)), 1)
	return errno
}

func (Direct) TimedOp(id int32, op Op, limit time.Duration) syscall.Errno {
	ts := syscall.NsecToTimespec(int64(limit))
	_, _, errno := syscall.Syscall6(syscall.SYS_SEMTIMEDOP, uintptr(id), uintptr(unsafe.Pointer(&op)), 1, uintptr(unsafe.Pointer(&ts)), 0, 0)
	return errno
}
