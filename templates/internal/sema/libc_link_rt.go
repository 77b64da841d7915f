//go:build unix && !(aix || darwin || openbsd || solaris) && cgo && (sema_libc || (sema && sema_interop && sema_interop_libc)) && sema_rt

package sema

// Some C libraries, such as NetBSD's, keep semaphores in the real-time library.

// #cgo LDFLAGS: -lrt
import "C"
