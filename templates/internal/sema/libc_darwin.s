//go:build sema_libc || (sema && sema_interop)

#include "textflag.h"

// ADDRESS defines a Go variable that holds the address of a stub.
#define ADDRESS(variable, stub) \
	GLOBL variable(SB), RODATA, $8; \
	DATA variable(SB)/8, $stub<>(SB)

// IMPORT defines such a variable, and a stub that jumps to the C function fn.
#define IMPORT(variable, stub, fn) \
	TEXT stub<>(SB),NOSPLIT,$0-0; JMP fn(SB); \
	ADDRESS(variable, stub)

IMPORT(·libcSemInit, sem_init, libc_sem_init)
IMPORT(·libcSemClose, sem_close, libc_sem_close)
IMPORT(·libcSemUnlink, sem_unlink, libc_sem_unlink)
IMPORT(·libcSemPost, sem_post, libc_sem_post)
IMPORT(·libcSemTryWait, sem_trywait, libc_sem_trywait)
IMPORT(·libcSemGetValue, sem_getvalue, libc_sem_getvalue)
IMPORT(·libcSemget, semget, libc_semget)
IMPORT(·libcSemop, semop, libc_semop)

#ifndef GOARCH_arm64
IMPORT(·libcSemOpen, sem_open, libc_sem_open)
IMPORT(·libcSemctl, semctl, libc_semctl)
#else

// On arm64, Apple's ABI passes variadic arguments on the stack, eight bytes
// each. Go's runtime leaves them in registers, so these stubs copy them there.

TEXT sem_open<>(SB),NOSPLIT|NOFRAME,$0-0
	SUB	$32, RSP
	MOVD	R2, 0(RSP)	// mode
	MOVD	R3, 8(RSP)	// value
	MOVD	R30, 16(RSP)
	BL	libc_sem_open(SB)
	MOVD	16(RSP), R30
	ADD	$32, RSP
	RET
ADDRESS(·libcSemOpen, sem_open)

TEXT semctl<>(SB),NOSPLIT|NOFRAME,$0-0
	SUB	$32, RSP
	MOVD	R3, 0(RSP)	// union semun
	MOVD	R30, 16(RSP)
	BL	libc_semctl(SB)
	MOVD	16(RSP), R30
	ADD	$32, RSP
	RET
ADDRESS(·libcSemctl, semctl)
#endif
