//go:build unix && (sema_sysv || ((aix || darwin || dragonfly || freebsd || linux || netbsd || openbsd || solaris) && sema && sema_interop))

package sema

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"time"
)

// The operations on one System V semaphore.
// SEM_UNDO is never used: it would take back a post when the poster exits.

// Few systems stop semop at 32767. On most the count goes on, and wraps at 65536.
var sysvChecksMax = runtime.GOOS == "linux" || runtime.GOOS == "freebsd"

type sembuf struct {
	num   uint16
	op    int16
	flags int16
}

type sysvSem struct {
	id  int32
	num uint16
}

func (h *sysvSem) sysSleep(limit time.Duration) (bool, error) {
	return waitResult("semtimedop", semtimedop(h.id, &sembuf{num: h.num, op: -1}, limit))
}

func (h *sysvSem) add(n int16) syscall.Errno {
	return retryEINTR(func() syscall.Errno { return semop(h.id, &sembuf{num: h.num, op: n, flags: ipcNoWait}) })
}

func (h *sysvSem) take() (bool, error) { return waitResult("semop", h.add(-1)) }

func (h *sysvSem) raise() error {
	errno := h.add(1)
	if errno == syscall.ERANGE {
		return fmt.Errorf("%w: %w", ErrOverflow, errno)
	}
	return callError("semop", errno)
}

func (h *sysvSem) count() (int, error) {
	n, errno := semctl(h.id, h.num, semGetVal, nil)
	return n, callError("semctl", errno)
}

// isSysvSetGone reports whether a call failed because its set cannot be found any more.
func isSysvSetGone(err error) bool {
	return errors.Is(err, syscall.EIDRM) || errors.Is(err, syscall.EINVAL)
}
