//go:build unix && !(aix || darwin || openbsd || solaris) && cgo

// Package cnamed reaches named POSIX semaphores through cgo.
package cnamed

/*
#include <errno.h>
#include <semaphore.h>
#include <stdint.h>

static int sema_open(const void *name, int flags, unsigned mode, unsigned value, uintptr_t *out) {
	sem_t *sem = sem_open(name, flags, mode, value);
	*out = (uintptr_t)sem;
	return sem == SEM_FAILED ? errno : 0;
}

static void sema_close(uintptr_t sem) { sem_close((sem_t *)sem); }

static int sema_unlink(const void *name) { return sem_unlink(name) ? errno : 0; }
*/
import "C"

import (
	"syscall"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/sys/cgo/cposix"
)

// Calls implements posixsem.NamedCalls.
type Calls struct{ cposix.Calls }

func (Calls) Open(name []byte, flags int, mode uint32, value int) (uintptr, syscall.Errno) {
	var sem C.uintptr_t
	errno := C.sema_open(unsafe.Pointer(&name[0]), C.int(flags), C.uint(mode), C.uint(value), &sem)
	return uintptr(sem), syscall.Errno(errno)
}

func (Calls) Close(sem uintptr) { C.sema_close(C.uintptr_t(sem)) }

func (Calls) Unlink(name []byte) syscall.Errno {
	return syscall.Errno(C.sema_unlink(unsafe.Pointer(&name[0])))
}
