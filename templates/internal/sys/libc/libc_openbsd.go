package libc

import (
	"runtime"
	"syscall"
	"unsafe"
)

// OpenBSD refuses system calls made from outside its C library.

type openbsd struct{}

func init() { system = openbsd{} }

func (openbsd) semSize() int { return int(unsafe.Sizeof(uintptr(0))) } // OpenBSD's sem_t is a pointer.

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

// The assembly file sets this, like the others, to the address of a jump to its function.
var errnoLocation uintptr

//go:linkname syscall6 syscall.syscall6
func syscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

//go:linkname rawSyscall6 syscall.rawSyscall6
func rawSyscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

func (openbsd) call(fn *uintptr, a1, a2, a3, a4 uintptr) (int32, syscall.Errno) {
	if *fn == 0 {
		return 0, syscall.ENOSYS
	}
	r, _, errno := syscall6(*fn, a1, a2, a3, a4, 0, 0)
	return int32(r), errno
}

// callOpen calls sem_open. That fails with NULL, for which the runtime
// does not fetch errno. The call is raw so that the scheduler, which also uses
// the C library, does not overwrite errno before it is read here.
func (openbsd) callOpen(a1, a2, a3, a4 uintptr) (uintptr, syscall.Errno) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	addr, _, _ := rawSyscall6(errnoLocation, 0, 0, 0, 0, 0, 0)
	errno := *(**int32)(unsafe.Pointer(&addr))
	r, _, _ := rawSyscall6(semOpen, a1, a2, a3, a4, 0, 0)
	if r == 0 {
		return 0, syscall.Errno(*errno)
	}
	return r, 0
}
