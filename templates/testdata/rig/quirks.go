package sema

import (
	"slices"
	"sync"
	"syscall"
)

func rigHas(quirk string) bool { return slices.Contains(rigQuirks, quirk) }

// rigDescriptors holds the sem_t that each semaphore's descriptor stands for.
var rigDescriptors sync.Map

func RigFstat(fd int, stat *syscall.Stat_t) error {
	if _, is := rigDescriptors.Load(uintptr(fd)); is && rigHas("fstat refuses a semaphore") {
		return syscall.EBADF
	}
	return syscall.Fstat(fd, stat)
}
