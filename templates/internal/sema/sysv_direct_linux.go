//go:build !(386 || mips || mipsle || ppc64 || ppc64le || s390x) && (sema_syscall || (sema && sema_interop && !sema_sysv))

package sema

import (
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

const sysvVia = "syscall"

// ipc64 asks for the current struct semid_ds on ports that also have an old
// one. The others refuse the flag.
const ipc64 = 0x100

func semget(key int32, n, flags int) (int32, syscall.Errno) {
	id, _, errno := syscall.Syscall(syscall.SYS_SEMGET, uintptr(key), uintptr(n), uintptr(flags))
	return int32(id), errno
}

// semctl passes union semun by value.
func semctl(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
	if cmd == ipcStat && (runtime.GOARCH == "arm" || runtime.GOARCH == "mips64" || runtime.GOARCH == "mips64le") {
		cmd |= ipc64
	}
	n, _, errno := syscall.Syscall6(syscall.SYS_SEMCTL, uintptr(id), uintptr(num), uintptr(cmd), uintptr(arg), 0, 0)
	return int(n), errno
}

func semop(id int32, op *sembuf) syscall.Errno {
	_, _, errno := syscall.Syscall(syscall.SYS_SEMOP, uintptr(id), uintptr(unsafe.Pointer(op)), 1)
	return errno
}

func semtimedop(id int32, op *sembuf, limit time.Duration) syscall.Errno {
	ts := syscall.NsecToTimespec(int64(limit))
	_, _, errno := syscall.Syscall6(syscall.SYS_SEMTIMEDOP, uintptr(id), uintptr(unsafe.Pointer(op)), 1, uintptr(unsafe.Pointer(&ts)), 0, 0)
	return errno
}
