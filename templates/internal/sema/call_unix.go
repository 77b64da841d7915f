//go:build unix && (sema_system || (sema && sema_interop))

package sema

import "syscall"

// waitResult reads the outcome of a call that may wait. An interrupted call
// took nothing, and the caller goes round again with the time that is left.
func waitResult(call string, errno syscall.Errno) (taken bool, err error) {
	return errno == 0, sleepError(call, errno)
}

// retryEINTR repeats a call that does not wait, for as long as signals interrupt it.
func retryEINTR(call func() syscall.Errno) syscall.Errno {
	for {
		if errno := call(); errno != syscall.EINTR {
			return errno
		}
	}
}
