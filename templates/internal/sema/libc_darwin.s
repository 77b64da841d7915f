//go:build sema_libc

#include "textflag.h"

TEXT sem_init<>(SB),NOSPLIT,$0-0
	JMP	libc_sem_init(SB)
GLOBL	·libcSemInit(SB), RODATA, $8
DATA	·libcSemInit(SB)/8, $sem_init<>(SB)

TEXT sem_close<>(SB),NOSPLIT,$0-0
	JMP	libc_sem_close(SB)
GLOBL	·libcSemClose(SB), RODATA, $8
DATA	·libcSemClose(SB)/8, $sem_close<>(SB)

TEXT sem_unlink<>(SB),NOSPLIT,$0-0
	JMP	libc_sem_unlink(SB)
GLOBL	·libcSemUnlink(SB), RODATA, $8
DATA	·libcSemUnlink(SB)/8, $sem_unlink<>(SB)

TEXT sem_post<>(SB),NOSPLIT,$0-0
	JMP	libc_sem_post(SB)
GLOBL	·libcSemPost(SB), RODATA, $8
DATA	·libcSemPost(SB)/8, $sem_post<>(SB)

TEXT sem_trywait<>(SB),NOSPLIT,$0-0
	JMP	libc_sem_trywait(SB)
GLOBL	·libcSemTryWait(SB), RODATA, $8
DATA	·libcSemTryWait(SB)/8, $sem_trywait<>(SB)

TEXT sem_getvalue<>(SB),NOSPLIT,$0-0
	JMP	libc_sem_getvalue(SB)
GLOBL	·libcSemGetValue(SB), RODATA, $8
DATA	·libcSemGetValue(SB)/8, $sem_getvalue<>(SB)

TEXT semget<>(SB),NOSPLIT,$0-0
	JMP	libc_semget(SB)
GLOBL	·libcSemget(SB), RODATA, $8
DATA	·libcSemget(SB)/8, $semget<>(SB)

TEXT semop<>(SB),NOSPLIT,$0-0
	JMP	libc_semop(SB)
GLOBL	·libcSemop(SB), RODATA, $8
DATA	·libcSemop(SB)/8, $semop<>(SB)

// On arm64, Apple's ABI passes variadic arguments on the stack, eight bytes
// each. Go's runtime leaves them in registers, so these two copy them there.

#ifdef GOARCH_arm64
TEXT sem_open<>(SB),NOSPLIT|NOFRAME,$0-0
	SUB	$32, RSP
	MOVD	R2, 0(RSP)	// mode
	MOVD	R3, 8(RSP)	// value
	MOVD	R30, 16(RSP)
	BL	libc_sem_open(SB)
	MOVD	16(RSP), R30
	ADD	$32, RSP
	RET
#else
TEXT sem_open<>(SB),NOSPLIT,$0-0
	JMP	libc_sem_open(SB)
#endif
GLOBL	·libcSemOpen(SB), RODATA, $8
DATA	·libcSemOpen(SB)/8, $sem_open<>(SB)

#ifdef GOARCH_arm64
TEXT semctl<>(SB),NOSPLIT|NOFRAME,$0-0
	SUB	$32, RSP
	MOVD	R3, 0(RSP)	// union semun
	MOVD	R30, 16(RSP)
	BL	libc_semctl(SB)
	MOVD	16(RSP), R30
	ADD	$32, RSP
	RET
#else
TEXT semctl<>(SB),NOSPLIT,$0-0
	JMP	libc_semctl(SB)
#endif
GLOBL	·libcSemctl(SB), RODATA, $8
DATA	·libcSemctl(SB)/8, $semctl<>(SB)
