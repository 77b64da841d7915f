//go:build unix && cgo

// Package pthread links the threads library, in which some C libraries, such as
// glibc before 2.34, keep semaphores.
package pthread

// #cgo LDFLAGS: -pthread
import "C"
