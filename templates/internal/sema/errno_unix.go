//go:build unix && sema

package sema

import (
	"os"
	"syscall"
)

// callError describes a failed call. It returns nil if errno is zero.
func callError(call string, errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return os.NewSyscallError(call, errno)
}

// sleepError is callError, but returns nil for the usual ends of a sleep: a word
// that had changed or a count that was not there, a signal, and a time-out.
func sleepError(call string, errno syscall.Errno) error {
	if errno == syscall.EAGAIN || errno == syscall.EINTR || errno == syscall.ETIMEDOUT {
		return nil
	}
	return callError(call, errno)
}
