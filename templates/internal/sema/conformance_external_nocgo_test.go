//go:build sema && sema_interop && sema_interop_libc && !cgo

package sema

import "runtime"

// Asking for the C library gives up the direct route.
func init() { semExpectsPOSIX = semExpectsPOSIX && runtime.GOOS != "linux" }
