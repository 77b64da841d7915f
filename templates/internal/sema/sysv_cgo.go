//go:build unix && !(aix || darwin || openbsd || solaris) && cgo && sema_libc && sema_sysv

package sema

/*
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // for semtimedop
#endif
#include <errno.h>
#include <sys/types.h>
#include <sys/ipc.h>
#include <sys/sem.h>
#include <time.h>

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
)

const sysvVia = "libc"

func splitResult(r C.int) (int, syscall.Errno) {
	if r < 0 {
		return 0, syscall.Errno(-r)
	}
	return int(r), 0
}

func semget(key int32, n, flags int) (int32, syscall.Errno) {
	id, errno := splitResult(C.sema_semget(C.int(key), C.int(n), C.int(flags)))
	return int32(id), errno
}

func semctl(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
	return splitResult(C.sema_semctl(C.int(id), C.int(num), C.int(cmd), arg))
}

func semop(id int32, op *sembuf) syscall.Errno { return semtimedop(id, op, -1) }

func semtimedop(id int32, op *sembuf, limit time.Duration) syscall.Errno {
	_, errno := splitResult(C.sema_semop(C.int(id), C.ushort(op.num), C.short(op.op), C.short(op.flags), C.longlong(limit)))
	return errno
}
