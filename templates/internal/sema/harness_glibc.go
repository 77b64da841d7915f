//go:build sema && sema_interop && linux && !android && (amd64 || arm64 || loong64 || mips64 || mips64le || ppc64 || ppc64le || riscv64 || s390x) && !sema_interop_libc

package sema

import (
	"context"
	"os"
	"syscall"
	"time"
	"unsafe"
)

// Only the check against the C library needs these functions.

// SleepOnce makes one kernel wait. Wait itself would hide a lost wake-up,
// since it looks at the count again every so often.
func (e *External) SleepOnce(limit time.Duration) (taken bool, err error) {
	return e.impl.sleep(context.Background(), limit)
}

// HasSleeper reports whether the kernel has a thread asleep where Post would wake one.
// It asks for one to be moved from that word to the same word, which wakes no one.
func (e *External) HasSleeper() (bool, error) {
	const futexOpRequeue = 3
	word := unsafe.Pointer(e.impl.sem.(*glibcSem).countWord())
	moved, _, errno := syscall.Syscall6(syscall.SYS_FUTEX, uintptr(word), futexOpRequeue, 0, 1, uintptr(word), 0)
	if errno != 0 {
		return false, os.NewSyscallError("futex", errno)
	}
	return moved > 0, nil
}
