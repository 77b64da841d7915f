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

IMPORT(·semInit, sem_init, libc_sem_init)
IMPORT(·semOpen, sem_open, libc_sem_open)
IMPORT(·semClose, sem_close, libc_sem_close)
IMPORT(·semUnlink, sem_unlink, libc_sem_unlink)
IMPORT(·semPost, sem_post, libc_sem_post)
IMPORT(·semTryWait, sem_trywait, libc_sem_trywait)
IMPORT(·semTimedWait, sem_timedwait, libc_sem_timedwait)
IMPORT(·semGetValue, sem_getvalue, libc_sem_getvalue)
IMPORT(·semget, semget, libc_semget)
IMPORT(·semctl, semctl, libc_semctl)
IMPORT(·semop, semop, libc_semop)
IMPORT(·errnoLocation, errno, libc_errno)
