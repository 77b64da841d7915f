//go:build unix && !(aix || darwin || openbsd || solaris) && cgo

// Package cunnamed reaches unnamed POSIX semaphores through cgo.
package cunnamed

/*
#include <errno.h>
#include <semaphore.h>
#include <stdint.h>

static int sema_init_shared(uintptr_t sem, unsigned value) {
	return sem_init((sem_t *)sem, 1, value) ? errno : 0;
}
*/
import "C"

import (
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/sys/cgo/cposix"
)

// Calls implements posixsem.UnnamedCalls.
type Calls struct{ cposix.Calls }

func (Calls) Init(sem uintptr, value int) syscall.Errno {
	return syscall.Errno(C.sema_init_shared(C.uintptr_t(sem), C.uint(value)))
}
