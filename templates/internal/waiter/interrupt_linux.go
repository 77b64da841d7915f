package waiter

import (
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"
)

// interruptSignal is the one by which Go preempts a thread. The runtime always
// catches it, and programs must expect it at any time.
func (system) interruptSignal() os.Signal { return syscall.SIGURG }

// blocksInterrupts reports whether this thread's mask keeps the signal out. C code can
// leave it so, and so can the parent of a program that has preemption turned off.
func (system) blocksInterrupts() bool {
	var mask [4]uintptr
	size := uintptr(8)
	if strings.HasPrefix(runtime.GOARCH, "mips") {
		size = 16
	}
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, 0, 0, uintptr(unsafe.Pointer(&mask)), size, 0, 0)
	return errno != 0 || mask[0]&(1<<(syscall.SIGURG-1)) != 0
}

func (system) thread() uint32 { return uint32(syscall.Gettid()) }

func (system) interrupt(thread uint32) {
	_ = syscall.Tgkill(syscall.Getpid(), int(thread), syscall.SIGURG) // It fails only if the thread has ended.
}
