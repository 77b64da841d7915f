//go:build (unix && (sema_named || (sema && sema_interop && (aix || darwin || openbsd || solaris || (unix && cgo && sema_interop_libc))))) || (sema && sema_operator)

package sema

import (
	"runtime"
	"strings"
)

// backingFile returns where the given C library keeps a semaphore, if in a file.
func backingFile(name, libc string) string {
	name = strings.TrimLeft(name, "/") // The file's name lacks the leading slash.
	switch runtime.GOOS {
	case "linux":
		if libc == "glibc" {
			return "/dev/shm/sem." + name
		}
		return "/dev/shm/" + name
	case "freebsd":
		return "/tmp/SEMD" + name
	case "dragonfly":
		return "/var/run/sem/" + name
	case "solaris", "illumos":
		return "/tmp/.SEMD" + name
	}
	return ""
}
