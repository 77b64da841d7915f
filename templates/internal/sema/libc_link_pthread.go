//go:build unix && !(aix || darwin || openbsd || solaris) && cgo && (sema_libc || (sema && sema_interop && sema_interop_libc)) && sema_pthread

package sema

// Some C libraries, such as glibc before 2.34, keep semaphores with threads.

// #cgo LDFLAGS: -pthread
import "C"
