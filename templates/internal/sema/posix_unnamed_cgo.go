//go:build unix && !(aix || darwin || openbsd || solaris) && cgo && (sema_unnamed || (sema && sema_interop && sema_interop_libc))

package sema

/*
#include <errno.h>
#include <semaphore.h>
#include <stdint.h>

static int sema_init_shared(uintptr_t sem, unsigned value) {
	return sem_init((sem_t *)sem, 1, value) ? errno : 0;
}
*/
import "C"

import "syscall"

func semInit(sem uintptr, value int) syscall.Errno {
	return syscall.Errno(C.sema_init_shared(C.uintptr_t(sem), C.uint(value)))
}
