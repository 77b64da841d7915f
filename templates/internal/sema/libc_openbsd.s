//go:build sema_libc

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

TEXT sem_init<>(SB),NOSPLIT,$0-0
	FORWARD(libc_sem_init(SB))
GLOBL	·libcSemInit(SB), RODATA, $PTRSIZE
DATA	·libcSemInit(SB)/PTRSIZE, $sem_init<>(SB)

TEXT sem_open<>(SB),NOSPLIT,$0-0
	FORWARD(libc_sem_open(SB))
GLOBL	·libcSemOpen(SB), RODATA, $PTRSIZE
DATA	·libcSemOpen(SB)/PTRSIZE, $sem_open<>(SB)

TEXT sem_close<>(SB),NOSPLIT,$0-0
	FORWARD(libc_sem_close(SB))
GLOBL	·libcSemClose(SB), RODATA, $PTRSIZE
DATA	·libcSemClose(SB)/PTRSIZE, $sem_close<>(SB)

TEXT sem_unlink<>(SB),NOSPLIT,$0-0
	FORWARD(libc_sem_unlink(SB))
GLOBL	·libcSemUnlink(SB), RODATA, $PTRSIZE
DATA	·libcSemUnlink(SB)/PTRSIZE, $sem_unlink<>(SB)

TEXT sem_post<>(SB),NOSPLIT,$0-0
	FORWARD(libc_sem_post(SB))
GLOBL	·libcSemPost(SB), RODATA, $PTRSIZE
DATA	·libcSemPost(SB)/PTRSIZE, $sem_post<>(SB)

TEXT sem_trywait<>(SB),NOSPLIT,$0-0
	FORWARD(libc_sem_trywait(SB))
GLOBL	·libcSemTryWait(SB), RODATA, $PTRSIZE
DATA	·libcSemTryWait(SB)/PTRSIZE, $sem_trywait<>(SB)

TEXT sem_timedwait<>(SB),NOSPLIT,$0-0
	FORWARD(libc_sem_timedwait(SB))
GLOBL	·libcSemTimedWait(SB), RODATA, $PTRSIZE
DATA	·libcSemTimedWait(SB)/PTRSIZE, $sem_timedwait<>(SB)

TEXT sem_getvalue<>(SB),NOSPLIT,$0-0
	FORWARD(libc_sem_getvalue(SB))
GLOBL	·libcSemGetValue(SB), RODATA, $PTRSIZE
DATA	·libcSemGetValue(SB)/PTRSIZE, $sem_getvalue<>(SB)

TEXT semget<>(SB),NOSPLIT,$0-0
	FORWARD(libc_semget(SB))
GLOBL	·libcSemget(SB), RODATA, $PTRSIZE
DATA	·libcSemget(SB)/PTRSIZE, $semget<>(SB)

TEXT semctl<>(SB),NOSPLIT,$0-0
	FORWARD(libc_semctl(SB))
GLOBL	·libcSemctl(SB), RODATA, $PTRSIZE
DATA	·libcSemctl(SB)/PTRSIZE, $semctl<>(SB)

TEXT semop<>(SB),NOSPLIT,$0-0
	FORWARD(libc_semop(SB))
GLOBL	·libcSemop(SB), RODATA, $PTRSIZE
DATA	·libcSemop(SB)/PTRSIZE, $semop<>(SB)

TEXT errno<>(SB),NOSPLIT,$0-0
	FORWARD(libc_errno(SB))
GLOBL	·libcErrno(SB), RODATA, $PTRSIZE
DATA	·libcErrno(SB)/PTRSIZE, $errno<>(SB)
