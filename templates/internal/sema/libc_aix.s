//go:build sema_libc || (sema && sema_interop)

#include "textflag.h"

TEXT ·libcSyscall6(SB),NOSPLIT,$0-88
	JMP	syscall·syscall6(SB)
