//go:build (darwin || dragonfly || freebsd || netbsd || openbsd) && (sema_sysv || (sema && sema_interop))

package sema

// From sys/ipc.h and sys/sem.h, which agree on Darwin and the four BSDs.
const (
	ipcCreate = 0o1000
	ipcExcl   = 0o2000
	ipcNoWait = 0o4000
	ipcRemove = 0
	ipcStat   = 2
	semGetVal = 5
	semSetVal = 8
	semSetAll = 9

	ipcOwnerOffset   = 0 // where struct semid_ds has a user ID
	sysvHasTimedWait = false
)
