//go:build (aix || darwin || dragonfly || freebsd || linux || netbsd || openbsd || solaris) && sema_sysv && !sema_headers

package sema

import (
	"syscall"
	"unsafe"
)

func kernelSetOwner(id int32) (uint32, syscall.Errno) {
	var stat [64]uint32 // This is larger than any struct semid_ds.
	_, errno := semctl(id, 0, ipcStat, unsafe.Pointer(&stat))
	return stat[ipcOwnerOffset/4], errno
}
