//go:build (aix || solaris) && (sema_libc || (sema && sema_interop))

package sema

import (
	"syscall"
	"unsafe"
)

// On these systems Go calls an imported function directly, by its address.

//go:linkname libcSemInit libc_sem_init
//go:linkname libcSemOpen libc_sem_open
//go:linkname libcSemClose libc_sem_close
//go:linkname libcSemUnlink libc_sem_unlink
//go:linkname libcSemPost libc_sem_post
//go:linkname libcSemTryWait libc_sem_trywait
//go:linkname libcSemTimedWait libc_sem_timedwait
//go:linkname libcSemGetValue libc_sem_getvalue
//go:linkname libcSemget libc_semget
//go:linkname libcSemctl libc_semctl
//go:linkname libcSemop libc_semop
//go:linkname libcSemtimedop libc_semtimedop

// The address of each is that of the function.
var (
	libcSemInit,
	libcSemOpen,
	libcSemClose,
	libcSemUnlink,
	libcSemPost,
	libcSemTryWait,
	libcSemTimedWait,
	libcSemGetValue,
	libcSemget,
	libcSemctl,
	libcSemop,
	libcSemtimedop uintptr
)

// libcSyscall6 is in assembly: a jump to the runtime's own way of calling C.
func libcSyscall6(fn, nargs, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err syscall.Errno)

// libcCall calls a function that returns an int, and -1 for failure.
//
//go:uintptrescapes
func libcCall(fn *uintptr, a1, a2, a3, a4 uintptr) (int32, syscall.Errno) {
	r, _, errno := libcSyscall6(uintptr(unsafe.Pointer(fn)), 4, a1, a2, a3, a4, 0, 0)
	if int32(r) != -1 {
		errno = 0
	}
	return int32(r), errno
}

// libcCallPointer calls sem_open, whose SEM_FAILED is -1.
//
//go:uintptrescapes
func libcCallPointer(fn *uintptr, a1, a2, a3, a4 uintptr) (uintptr, syscall.Errno) {
	r, _, errno := libcSyscall6(uintptr(unsafe.Pointer(fn)), 4, a1, a2, a3, a4, 0, 0)
	if r != ^uintptr(0) {
		errno = 0
	}
	return r, errno
}
