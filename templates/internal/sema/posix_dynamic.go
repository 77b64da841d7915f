//go:build (aix || darwin || openbsd || solaris) && sema_posix

package sema

import (
	"syscall"
	"time"
	"unsafe"
)

// The POSIX calls by dynamic import, which needs no cgo.

func libcName() string { return "libc" }

func backendStateSize() int { return libcSemSize }

func semPost(sem uintptr) syscall.Errno {
	_, errno := libcCall(&libcSemPost, sem, 0, 0, 0)
	return errno
}

func semTryWait(sem uintptr) syscall.Errno {
	_, errno := libcCall(&libcSemTryWait, sem, 0, 0, 0)
	return errno
}

func semTimedWait(sem uintptr, deadline time.Time) syscall.Errno {
	ts := syscall.NsecToTimespec(deadline.UnixNano())
	_, errno := libcCall(&libcSemTimedWait, sem, uintptr(unsafe.Pointer(&ts)), 0, 0)
	return errno
}

func semGetValue(sem uintptr) (int, syscall.Errno) {
	var n int32
	_, errno := libcCall(&libcSemGetValue, sem, uintptr(unsafe.Pointer(&n)), 0, 0)
	return int(n), errno
}

func semInit(sem uintptr, value int) syscall.Errno {
	_, errno := libcCall(&libcSemInit, sem, 1, uintptr(value), 0)
	return errno
}

func semOpen(name []byte, flags int, mode uint32, value int) (uintptr, syscall.Errno) {
	return libcCallPointer(&libcSemOpen, uintptr(unsafe.Pointer(&name[0])), uintptr(flags), uintptr(mode), uintptr(value))
}

func semClose(sem uintptr) { _, _ = libcCall(&libcSemClose, sem, 0, 0, 0) }

func semUnlink(name []byte) syscall.Errno {
	_, errno := libcCall(&libcSemUnlink, uintptr(unsafe.Pointer(&name[0])), 0, 0, 0)
	return errno
}
