//go:build sema_libc

#include "textflag.h"

TEXT ·libcSyscall6(SB),NOSPLIT,$0-88
	JMP	syscall·sysvicall6(SB)
