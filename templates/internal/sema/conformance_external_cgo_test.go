//go:build sema && sema_interop && sema_interop_libc && cgo

package sema

func init() { semExpectsPOSIX = true }
