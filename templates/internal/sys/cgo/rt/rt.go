//go:build unix && !(darwin || openbsd) && cgo

// Package rt links the real-time library, in which some C libraries, such as
// NetBSD's, keep semaphores.
package rt

// #cgo LDFLAGS: -lrt
import "C"
