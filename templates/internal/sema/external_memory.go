//go:build sema && sema_interop && ((linux && !android && (amd64 || arm64 || loong64 || mips64 || mips64le || ppc64 || ppc64le || riscv64 || s390x) && !sema_interop_libc) || aix || darwin || openbsd || solaris || (unix && cgo && sema_interop_libc))

package sema

import "unsafe"

// externalSemIn returns the start of mem, if a sem_t of the given size could be there.
func externalSemIn(mem []byte, size int) (unsafe.Pointer, error) {
	if len(mem) < size {
		return nil, externalNoun.mismatch("the memory has %d bytes, and a sem_t has %d", len(mem), size)
	}
	if alignment := semMin(size, int(unsafe.Alignof(uintptr(0)))); uintptr(unsafe.Pointer(&mem[0]))%uintptr(alignment) != 0 {
		return nil, externalNoun.mismatch("the memory is not aligned to %d bytes; the offset may be wrong, or the C struct packed", alignment)
	}
	return unsafe.Pointer(&mem[0]), nil
}
