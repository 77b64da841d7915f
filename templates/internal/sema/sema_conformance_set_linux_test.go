package sema

import (
	"os"
	"strconv"
	"syscall"
)

// A signal for the process would seldom reach the thread that is waiting.
func init() {
	interruptSemThreads = func() {
		threads, _ := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			if id, err := strconv.Atoi(thread.Name()); err == nil {
				_ = syscall.Tgkill(os.Getpid(), id, syscall.SIGURG) // The thread may have ended.
			}
		}
	}
}
