//go:build sema_libc || (sema && sema_interop)

package sema

import (
	"runtime"
	"syscall"
	"unsafe"
)

// OpenBSD refuses system calls made from outside its C library.

const libcSemSize = int(unsafe.Sizeof(uintptr(0))) // OpenBSD's sem_t is a pointer.

//go:cgo_import_dynamic libc_sem_init sem_init "libpthread.so"
//go:cgo_import_dynamic libc_sem_open sem_open "libpthread.so"
//go:cgo_import_dynamic libc_sem_close sem_close "libpthread.so"
//go:cgo_import_dynamic libc_sem_unlink sem_unlink "libpthread.so"
//go:cgo_import_dynamic libc_sem_post sem_post "libpthread.so"
//go:cgo_import_dynamic libc_sem_trywait sem_trywait "libpthread.so"
//go:cgo_import_dynamic libc_sem_timedwait sem_timedwait "libpthread.so"
//go:cgo_import_dynamic libc_sem_getvalue sem_getvalue "libpthread.so"
//go:cgo_import_dynamic libc_semget semget "libc.so"
//go:cgo_import_dynamic libc_semctl semctl "libc.so"
//go:cgo_import_dynamic libc_semop semop "libc.so"
//go:cgo_import_dynamic libc_errno __errno "libc.so"

// The assembly file sets each to the address of a jump to the function.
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
	libcErrno uintptr
)

// OpenBSD has no semtimedop, so this stays zero.
var libcSemtimedop uintptr

//go:linkname libcSyscall6 syscall.syscall6
func libcSyscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

//go:linkname libcRawSyscall6 syscall.rawSyscall6
func libcRawSyscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

// libcCall calls a function that returns an int, and -1 for failure.
//
//go:uintptrescapes
func libcCall(fn *uintptr, a1, a2, a3, a4 uintptr) (int32, syscall.Errno) {
	if *fn == 0 {
		return 0, syscall.ENOSYS
	}
	r, _, errno := libcSyscall6(*fn, a1, a2, a3, a4, 0, 0)
	return int32(r), errno
}

// libcCallPointer calls sem_open. That fails with NULL, for which the runtime
// does not fetch errno. The call is raw so that the scheduler, which also uses
// the C library, does not overwrite errno before it is read here.
//
//go:uintptrescapes
func libcCallPointer(fn *uintptr, a1, a2, a3, a4 uintptr) (uintptr, syscall.Errno) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	addr, _, _ := libcRawSyscall6(libcErrno, 0, 0, 0, 0, 0, 0)
	errno := *(**int32)(unsafe.Pointer(&addr))
	r, _, _ := libcRawSyscall6(*fn, a1, a2, a3, a4, 0, 0)
	if r == 0 {
		return 0, syscall.Errno(*errno)
	}
	return r, 0
}
