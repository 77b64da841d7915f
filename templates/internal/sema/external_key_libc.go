//go:build sema && sema_interop && (aix || solaris)

package sema

import (
	"syscall"
	"unsafe"
)

// These systems each have an ftok of their own, so the C library is asked.

//go:linkname libcFtok libc_ftok
var libcFtok uintptr

func externalKey(path string, id byte) (uint32, error) {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return 0, err
	}
	key, errno := libcCall(&libcFtok, uintptr(unsafe.Pointer(name)), uintptr(id), 0, 0)
	return uint32(key), callError("ftok", errno)
}
