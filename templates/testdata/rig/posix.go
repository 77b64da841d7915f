//go:build sema_posix

package sema

import (
	"syscall"
	"time"
)

func libcName() string { return "libc" }

func rigSem(sem uintptr) uintptr {
	if real, is := rigDescriptors.Load(sem); is {
		return real.(uintptr)
	}
	return sem
}

func semPost(sem uintptr) syscall.Errno    { return host_semPost(rigSem(sem)) }
func semTryWait(sem uintptr) syscall.Errno { return host_semTryWait(rigSem(sem)) }

func semTimedWait(sem uintptr, deadline time.Time) syscall.Errno {
	if rigHas("no sem_getvalue or sem_timedwait") {
		return syscall.ENOSYS
	}
	return host_semTimedWait(sem, deadline)
}

func semGetValue(sem uintptr) (int, syscall.Errno) {
	if rigHas("no sem_getvalue or sem_timedwait") {
		return 0, syscall.ENOSYS
	}
	return host_semGetValue(sem)
}
