//go:build sema_sysv || (sema && sema_interop)

package sema

// From sys/ipc.h and sys/sem.h, as src/unix/aix/mod.rs in rust-lang/libc gives them.
const (
	ipcCreate = 0o20000
	ipcExcl   = 0o2000
	ipcNoWait = 0o4000
	ipcRemove = 0
	ipcStat   = 102
	semGetVal = 5
	semSetVal = 8
	semSetAll = 9

	ipcOwnerOffset   = 0 // where struct semid_ds has a user ID
	sysvHasTimedWait = true
)
