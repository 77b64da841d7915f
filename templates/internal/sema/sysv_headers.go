//go:build unix && cgo && sema_sysv && (sema_headers || !(aix || darwin || dragonfly || freebsd || linux || netbsd || openbsd || solaris))

package sema

/*
#include <sys/types.h>
#include <sys/ipc.h>
#include <sys/sem.h>
*/
import "C"

import (
	"syscall"
	"unsafe"
)

// This system's flags and structures are known only from its own headers.
const (
	ipcCreate = C.IPC_CREAT
	ipcExcl   = C.IPC_EXCL
	ipcNoWait = C.IPC_NOWAIT
	ipcRemove = C.IPC_RMID
	ipcStat   = C.IPC_STAT
	semGetVal = C.GETVAL
	semSetVal = C.SETVAL
	semSetAll = C.SETALL

	sysvHasTimedWait = false // POSIX does not have semtimedop.
)

func kernelSetOwner(id int32) (uint32, syscall.Errno) {
	var stat C.struct_semid_ds
	_, errno := semctl(id, 0, ipcStat, unsafe.Pointer(&stat))
	return uint32(stat.sem_perm.uid), errno
}
