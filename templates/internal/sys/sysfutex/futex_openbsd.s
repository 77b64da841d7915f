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

IMPORT(·libcFutex, futex, libc_futex)
IMPORT(·libcSchedYield, sched_yield, libc_sched_yield)
