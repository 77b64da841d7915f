//go:build unix

package sys

import "syscall"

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
