package waiter

import (
	"os"
	"syscall"
)

// interruptSignal is the one by which Go preempts a thread. The runtime always
// catches it, and programs must expect it at any time.
func (system) interruptSignal() os.Signal { return syscall.SIGURG }

func (system) thread() uint32 { return uint32(syscall.Gettid()) }

func (system) interrupt(thread uint32) {
	_ = syscall.Tgkill(syscall.Getpid(), int(thread), syscall.SIGURG) // It fails only if the thread has ended.
}
