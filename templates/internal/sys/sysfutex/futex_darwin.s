#include "textflag.h"

// IMPORT defines a stub that jumps to the C function fn, and a Go variable
// that holds the stub's address.
#define IMPORT(variable, stub, fn) \
	TEXT stub<>(SB),NOSPLIT,$0-0; JMP fn(SB); \
	GLOBL variable(SB), RODATA, $8; \
	DATA variable(SB)/8, $stub<>(SB)

IMPORT(·libcDlsym, dlsym, libc_dlsym)
