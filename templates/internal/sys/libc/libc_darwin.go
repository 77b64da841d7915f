package libc

import (
	"syscall"
	_ "unsafe" // for go:linkname
)

type darwin struct{}

func init() { system = darwin{} }

func (darwin) semSize() int { return 4 } // from sys/semaphore.h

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

// The assembly file sets each variable to the address of a jump to its function.

//go:linkname syscall6 syscall.syscall6
func syscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, errno syscall.Errno)

func (darwin) call(fn *uintptr, a1, a2, a3, a4 uintptr) (int32, syscall.Errno) {
	if *fn == 0 {
		return 0, syscall.ENOSYS
	}
	r, _, errno := syscall6(*fn, a1, a2, a3, a4, 0, 0)
	return int32(r), errno
}

// callOpen returns a descriptor.
func (darwin) callOpen(a1, a2, a3, a4 uintptr) (uintptr, syscall.Errno) {
	r, _, errno := syscall6(semOpen, a1, a2, a3, a4, 0, 0)
	return r, errno
}
