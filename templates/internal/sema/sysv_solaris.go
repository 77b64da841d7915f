//go:build sema_sysv || (sema && sema_interop)

package sema

// From usr/src/uts/common/sys/ipc.h and sem.h in illumos.
const (
	ipcCreate = 0o1000
	ipcExcl   = 0o2000
	ipcNoWait = 0o4000
	ipcRemove = 10
	ipcStat   = 12
	semGetVal = 5
	semSetVal = 8
	semSetAll = 9

	ipcOwnerOffset   = 0 // where struct semid_ds has a user ID
	sysvHasTimedWait = true
)
