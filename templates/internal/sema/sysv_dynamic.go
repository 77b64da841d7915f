//go:build (aix || darwin || openbsd || solaris) && ((sema_libc && sema_sysv) || (sema && sema_interop))

package sema

import (
	"syscall"
	"time"
	"unsafe"
)

// These functions make the System V calls by dynamic import, which needs no cgo.

const sysvVia = "libc"

func semget(key int32, n, flags int) (int32, syscall.Errno) {
	return libcCall(&libcSemget, uintptr(key), uintptr(n), uintptr(flags), 0)
}

// semctl passes union semun by value.
func semctl(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
	n, errno := libcCall(&libcSemctl, uintptr(id), uintptr(num), uintptr(cmd), uintptr(arg))
	return int(n), errno
}

func semop(id int32, op *sembuf) syscall.Errno {
	_, errno := libcCall(&libcSemop, uintptr(id), uintptr(unsafe.Pointer(op)), 1, 0)
	return errno
}

func semtimedop(id int32, op *sembuf, limit time.Duration) syscall.Errno {
	ts := syscall.NsecToTimespec(int64(limit))
	_, errno := libcCall(&libcSemtimedop, uintptr(id), uintptr(unsafe.Pointer(op)), 1, uintptr(unsafe.Pointer(&ts)))
	return errno
}
