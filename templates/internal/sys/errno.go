//go:build unix

// Package sys turns the outcome of a call into an error. The packages below it
// are each system's bare calls and constants, with no policy.
package sys

import (
	"os"
	"syscall"
)

// Error describes a failed call. It returns nil if errno is zero.
func Error(call string, errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return os.NewSyscallError(call, errno)
}

// SleepError is Error, but returns nil for the usual ends of a sleep: a word
// that had changed or a count that was not there, a signal, and a time-out.
func SleepError(call string, errno syscall.Errno) error {
	if errno == syscall.EAGAIN || errno == syscall.EINTR || errno == syscall.ETIMEDOUT {
		return nil
	}
	return Error(call, errno)
}
