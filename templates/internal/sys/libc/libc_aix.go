package libc

import (
	"syscall"
	"unsafe"
)

type aix struct{}

func init() { system = aix{} }

func (aix) semSize() int { return 4 } // from src/unix/aix/mod.rs in rust-lang/libc

//go:cgo_import_dynamic libc_sem_init sem_init "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_open sem_open "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_close sem_close "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_unlink sem_unlink "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_post sem_post "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_trywait sem_trywait "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_timedwait sem_timedwait "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_getvalue sem_getvalue "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_semget semget "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_semctl semctl "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_semop semop "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_semtimedop semtimedop "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_ftok ftok "libc.a/shr_64.o"

// Go calls an imported function directly. The address of each variable is that of its function.

//go:linkname semInit libc_sem_init
//go:linkname semOpen libc_sem_open
//go:linkname semClose libc_sem_close
//go:linkname semUnlink libc_sem_unlink
//go:linkname semPost libc_sem_post
//go:linkname semTryWait libc_sem_trywait
//go:linkname semTimedWait libc_sem_timedwait
//go:linkname semGetValue libc_sem_getvalue
//go:linkname semget libc_semget
//go:linkname semctl libc_semctl
//go:linkname semop libc_semop
//go:linkname semtimedop libc_semtimedop
//go:linkname ftok libc_ftok

// syscall6 is in assembly: a jump to the runtime's own way of calling C.
func syscall6(fn, nargs, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err syscall.Errno)

func (aix) call(fn *uintptr, a1, a2, a3, a4 uintptr) (int32, syscall.Errno) {
	r, _, errno := syscall6(uintptr(unsafe.Pointer(fn)), 4, a1, a2, a3, a4, 0, 0)
	if int32(r) != -1 {
		errno = 0
	}
	return int32(r), errno
}

// callOpen calls sem_open, whose SEM_FAILED is -1.
func (aix) callOpen(a1, a2, a3, a4 uintptr) (uintptr, syscall.Errno) {
	r, _, errno := syscall6(uintptr(unsafe.Pointer(&semOpen)), 4, a1, a2, a3, a4, 0, 0)
	if r != ^uintptr(0) {
		errno = 0
	}
	return r, errno
}
