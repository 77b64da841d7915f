//go:build (sema_sysv || (sema && sema_interop)) && !sema_headers

package sema

// From linux/ipc.h, linux/sem.h and asm/ipcbuf.h.
const (
	ipcCreate = 0o1000
	ipcExcl   = 0o2000
	ipcNoWait = 0o4000
	ipcRemove = 0
	ipcStat   = 2
	semGetVal = 12
	semSetVal = 16
	semSetAll = 17

	ipcOwnerOffset   = 4 // where struct semid_ds has a user ID
	sysvHasTimedWait = true
)
