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

// Taken reads the outcome of a call that may wait. An interrupted call
// took nothing, and the caller goes round again with the time that is left.
func Taken(call string, errno syscall.Errno) (bool, error) {
	return errno == 0, SleepError(call, errno)
}

// RetryEINTR repeats a call that does not wait, for as long as signals interrupt it.
func RetryEINTR(call func() syscall.Errno) syscall.Errno {
	for {
		if errno := call(); errno != syscall.EINTR {
			return errno
		}
	}
}
