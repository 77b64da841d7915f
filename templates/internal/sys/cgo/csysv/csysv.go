//go:build unix && !(aix || darwin || openbsd || solaris) && cgo

// Package csysv reaches System V semaphores through cgo. It takes the flags and
// structures from the system's headers, so it also serves a system that is new to Go.
package csysv

/*
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // for semtimedop
#endif
#include <errno.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/ipc.h>
#include <sys/sem.h>
#include <time.h>

enum { sema_owner_offset = offsetof(struct semid_ds, sem_perm.uid) };

// Each returns the call's result, or minus errno.

static int sema_semget(int key, int n, int flags) {
	int id = semget(key, n, flags);
	return id < 0 ? -errno : id;
}

static int sema_semctl(int id, int num, int cmd, void *ptr) {
	union { void *ptr; int val; } arg = {ptr}; // Only some systems declare union semun.
	int n = semctl(id, num, cmd, arg);
	return n < 0 ? -errno : n;
}

static int sema_semop(int id, unsigned short num, short add, short flags, long long nsec) {
	struct sembuf op = {.sem_num = num, .sem_op = add, .sem_flg = flags};
	if (nsec < 0)
		return semop(id, &op, 1) ? -errno : 0;
#ifdef __linux__
	struct timespec limit = {.tv_sec = nsec / 1000000000, .tv_nsec = nsec % 1000000000};
	return semtimedop(id, &op, 1, &limit) ? -errno : 0;
#else
	return -ENOSYS;
#endif
}
*/
import "C"

import (
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
)

// Calls implements [sysvsem.Calls].
type Calls struct{}

func (Calls) Dialect() sysvsem.Dialect {
	return sysvsem.Dialect{
		Create: C.IPC_CREAT, Excl: C.IPC_EXCL, NoWait: C.IPC_NOWAIT,
		Remove: C.IPC_RMID, Stat: C.IPC_STAT,
		GetVal: C.GETVAL, SetVal: C.SETVAL, SetAll: C.SETALL,
		OwnerOffset: C.sema_owner_offset,
	}
}

func splitResult(r C.int) (int, syscall.Errno) {
	if r < 0 {
		return 0, syscall.Errno(-r)
	}
	return int(r), 0
}

func (Calls) Get(key int32, n, flags int) (int32, syscall.Errno) {
	id, errno := splitResult(C.sema_semget(C.int(key), C.int(n), C.int(flags)))
	return int32(id), errno
}

func (Calls) Control(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
	return splitResult(C.sema_semctl(C.int(id), C.int(num), C.int(cmd), arg))
}

func (c Calls) Op(id int32, op sysvsem.Op) syscall.Errno { return c.TimedOp(id, op, -1) }

func (Calls) TimedOp(id int32, op sysvsem.Op, limit time.Duration) syscall.Errno {
	_, errno := splitResult(C.sema_semop(C.int(id), C.ushort(op.Num), C.short(op.Add), C.short(op.Flags), C.longlong(limit)))
	return errno
}
