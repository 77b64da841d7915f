//go:build sema_libc || (sema && sema_interop)

#include "textflag.h"

#ifdef GOARCH_386
#define PTRSIZE 4
#endif
#ifdef GOARCH_arm
#define PTRSIZE 4
#endif
#ifndef PTRSIZE
#define PTRSIZE 8
#endif

// On ppc64 a call, not a jump, lets the linker restore the TOC pointer.
#ifdef GOARCH_ppc64
#define FORWARD(fn) CALL fn; RET
#else
#define FORWARD(fn) JMP fn
#endif

// IMPORT defines a stub that goes on to the C function fn, and a Go variable
// that holds the stub's address.
#define IMPORT(variable, stub, fn) \
	TEXT stub<>(SB),NOSPLIT,$0-0; FORWARD(fn(SB)); \
	GLOBL variable(SB), RODATA, $PTRSIZE; \
	DATA variable(SB)/PTRSIZE, $stub<>(SB)

IMPORT(·libcSemInit, sem_init, libc_sem_init)
IMPORT(·libcSemOpen, sem_open, libc_sem_open)
IMPORT(·libcSemClose, sem_close, libc_sem_close)
IMPORT(·libcSemUnlink, sem_unlink, libc_sem_unlink)
IMPORT(·libcSemPost, sem_post, libc_sem_post)
IMPORT(·libcSemTryWait, sem_trywait, libc_sem_trywait)
IMPORT(·libcSemTimedWait, sem_timedwait, libc_sem_timedwait)
IMPORT(·libcSemGetValue, sem_getvalue, libc_sem_getvalue)
IMPORT(·libcSemget, semget, libc_semget)
IMPORT(·libcSemctl, semctl, libc_semctl)
IMPORT(·libcSemop, semop, libc_semop)
IMPORT(·libcErrno, errno, libc_errno)
