//go:build sema_libc || (sema && sema_interop)

package sema

import (
	"syscall"
	_ "unsafe" // for go:linkname
)

const libcSemSize = 4 // from sys/semaphore.h

//go:cgo_import_dynamic libc_sem_init sem_init "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_sem_open sem_open "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_sem_close sem_close "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_sem_unlink sem_unlink "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_sem_post sem_post "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_sem_trywait sem_trywait "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_sem_getvalue sem_getvalue "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_semget semget "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_semctl semctl "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_semop semop "/usr/lib/libSystem.B.dylib"

// The assembly file sets each to the address of a jump to the function.
var (
	libcSemInit,
	libcSemOpen,
	libcSemClose,
	libcSemUnlink,
	libcSemPost,
	libcSemTryWait,
	libcSemGetValue,
	libcSemget,
	libcSemctl,
	libcSemop uintptr
)

// Darwin has no timed waits, so these stay zero.
var libcSemTimedWait, libcSemtimedop uintptr

//go:linkname libcSyscall6 syscall.syscall6
func libcSyscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

// libcCall calls a function that returns an int, and -1 for failure.
//
//go:uintptrescapes
func libcCall(fn *uintptr, a1, a2, a3, a4 uintptr) (int32, syscall.Errno) {
	r, errno := libcCallPointer(fn, a1, a2, a3, a4)
	return int32(r), errno
}

// libcCallPointer calls sem_open, whose result is a descriptor or -1.
//
//go:uintptrescapes
func libcCallPointer(fn *uintptr, a1, a2, a3, a4 uintptr) (uintptr, syscall.Errno) {
	if *fn == 0 {
		return 0, syscall.ENOSYS
	}
	r, _, errno := libcSyscall6(*fn, a1, a2, a3, a4, 0, 0)
	return r, errno
}
