//go:build sema_system

package sema

// Only probes need these functions.

// ObjectsRemain reports whether the system still has a removed set's objects.
// It is false where those are only memory, or last as long as a handle does.
func (s *Set) ObjectsRemain() bool {
	return Kind != "unnamed" && Kind != "win32" && findObject(s.impl.file, 0) == nil
}

// StateSize returns the bytes of state that a semaphore has outside the kernel.
func StateSize() int { return backendStateSize() }
