//go:build (aix || darwin || openbsd || solaris) && (sema_posix || (sema && sema_interop))

package sema

import (
	"syscall"
	"time"
	"unsafe"
)

// These functions make the POSIX calls by dynamic import, which needs no cgo.

func errnoOf(_ int32, errno syscall.Errno) syscall.Errno { return errno }

func libcName() string { return "libc" }

func posixSemSize() int { return libcSemSize }

func semPost(sem uintptr) syscall.Errno {
	return errnoOf(libcCall(&libcSemPost, sem, 0, 0, 0))
}

func semTryWait(sem uintptr) syscall.Errno {
	return errnoOf(libcCall(&libcSemTryWait, sem, 0, 0, 0))
}

func semTimedWait(sem uintptr, deadline time.Time) syscall.Errno {
	ts := syscall.NsecToTimespec(deadline.UnixNano())
	return errnoOf(libcCall(&libcSemTimedWait, sem, uintptr(unsafe.Pointer(&ts)), 0, 0))
}

func semGetValue(sem uintptr) (int, syscall.Errno) {
	var n int32
	_, errno := libcCall(&libcSemGetValue, sem, uintptr(unsafe.Pointer(&n)), 0, 0)
	return int(n), errno
}

func semInit(sem uintptr, value int) syscall.Errno {
	return errnoOf(libcCall(&libcSemInit, sem, 1, uintptr(value), 0))
}

func semOpen(name []byte, flags int, mode uint32, value int) (uintptr, syscall.Errno) {
	return libcCallPointer(&libcSemOpen, uintptr(unsafe.Pointer(&name[0])), uintptr(flags), uintptr(mode), uintptr(value))
}

func semClose(sem uintptr) { _, _ = libcCall(&libcSemClose, sem, 0, 0, 0) }

func semUnlink(name []byte) syscall.Errno {
	return errnoOf(libcCall(&libcSemUnlink, uintptr(unsafe.Pointer(&name[0])), 0, 0, 0))
}
