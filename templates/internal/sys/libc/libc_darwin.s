#include "textflag.h"

// ADDRESS defines a Go variable that holds the address of a stub.
#define ADDRESS(variable, stub) \
	GLOBL variable(SB), RODATA, $8; \
	DATA variable(SB)/8, $stub<>(SB)

// IMPORT defines such a variable, and a stub that jumps to the C function fn.
#define IMPORT(variable, stub, fn) \
	TEXT stub<>(SB),NOSPLIT,$0-0; JMP fn(SB); \
	ADDRESS(variable, stub)

IMPORT(·semInit, sem_init, libc_sem_init)
IMPORT(·semClose, sem_close, libc_sem_close)
IMPORT(·semUnlink, sem_unlink, libc_sem_unlink)
IMPORT(·semPost, sem_post, libc_sem_post)
IMPORT(·semTryWait, sem_trywait, libc_sem_trywait)
IMPORT(·semGetValue, sem_getvalue, libc_sem_getvalue)
IMPORT(·semget, semget, libc_semget)
IMPORT(·semop, semop, libc_semop)

#ifndef GOARCH_arm64
IMPORT(·semOpen, sem_open, libc_sem_open)
IMPORT(·semctl, semctl, libc_semctl)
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
ADDRESS(·semOpen, sem_open)

TEXT semctl<>(SB),NOSPLIT|NOFRAME,$0-0
	SUB	$32, RSP
	MOVD	R3, 0(RSP)	// union semun
	MOVD	R30, 16(RSP)
	BL	libc_semctl(SB)
	MOVD	16(RSP), R30
	ADD	$32, RSP
	RET
ADDRESS(·semctl, semctl)
#endif
