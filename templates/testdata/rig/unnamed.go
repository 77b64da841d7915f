//go:build sema_unnamed

package sema

import "syscall"

func semInit(sem uintptr, value int) syscall.Errno {
	switch {
	case rigHas("sem_init gives ENOSYS"):
		return syscall.ENOSYS
	case rigHas("sem_init gives EPERM"):
		return syscall.EPERM
	}
	return host_semInit(sem, value)
}
