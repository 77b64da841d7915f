//go:build unix && !(aix || darwin || openbsd || solaris) && cgo

// Package cposix has the calls that both kinds of POSIX semaphore need, through cgo.
// Each kind has a package of its own, since a C library may have only one of them.
package cposix

/*
#include <errno.h>
#include <semaphore.h>
#include <stdint.h>
#include <time.h>

#if defined(__GLIBC__)
#define SEMA_LIBC "glibc"
#elif defined(__BIONIC__)
#define SEMA_LIBC "bionic"
#elif defined(__linux__)
#define SEMA_LIBC "musl"
#else
#define SEMA_LIBC "libc"
#endif

static int sema_post(uintptr_t sem) { return sem_post((sem_t *)sem) ? errno : 0; }

static int sema_trywait(uintptr_t sem) { return sem_trywait((sem_t *)sem) ? errno : 0; }

static int sema_timedwait(uintptr_t sem, int64_t sec, long nsec) {
	struct timespec deadline = {.tv_sec = (time_t)sec, .tv_nsec = nsec};
	return sem_timedwait((sem_t *)sem, &deadline) ? errno : 0;
}

typedef struct { int value, err; } sema_count;

static sema_count sema_getvalue(uintptr_t sem) {
	sema_count count = {0, 0};
	if (sem_getvalue((sem_t *)sem, &count.value))
		count.err = errno;
	return count;
}
*/
import "C"

import (
	"syscall"
	"time"
)

// Calls implements posixsem.Calls.
type Calls struct{}

func (Calls) Library() string { return C.SEMA_LIBC }

func (Calls) Size() int { return C.sizeof_sem_t }

func (Calls) Post(sem uintptr) syscall.Errno { return syscall.Errno(C.sema_post(C.uintptr_t(sem))) }

func (Calls) TryWait(sem uintptr) syscall.Errno {
	return syscall.Errno(C.sema_trywait(C.uintptr_t(sem)))
}

func (Calls) TimedWait(sem uintptr, deadline time.Time) syscall.Errno {
	return syscall.Errno(C.sema_timedwait(C.uintptr_t(sem), C.int64_t(deadline.Unix()), C.long(deadline.Nanosecond())))
}

func (Calls) GetValue(sem uintptr) (int, syscall.Errno) {
	count := C.sema_getvalue(C.uintptr_t(sem))
	return int(count.value), syscall.Errno(count.err)
}
