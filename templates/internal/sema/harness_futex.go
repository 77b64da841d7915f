//go:build sema_futex

package sema

import "unsafe"

// Only probes need these functions.

// ObjectsRemain reports whether the system still has a removed set's objects.
// Here they are only memory.
func (*Set) ObjectsRemain() bool { return false }

// StateSize returns the bytes of state that a semaphore has outside the kernel.
func StateSize() int { return int(unsafe.Sizeof(futexSlot{})) }
