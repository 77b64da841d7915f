//go:build unix && (sema_posix || (sema && sema_interop && (aix || darwin || openbsd || solaris || (unix && cgo && sema_interop_libc))))

package sema

import (
	"fmt"
	"runtime"
	"syscall"
	"time"
)

// The operations on one sem_t, through the C library.

// Darwin has no sem_timedwait.
var posixHasTimedWait = runtime.GOOS != "darwin" && runtime.GOOS != "ios"

type posixSem struct {
	sem uintptr // a sem_t *, which on Darwin is really a descriptor
}

func (h *posixSem) sysSleep(limit time.Duration) (bool, error) {
	return waitResult("sem_timedwait", semTimedWait(h.sem, time.Now().Add(limit)))
}

func (h *posixSem) take() (bool, error) {
	return waitResult("sem_trywait", retryEINTR(func() syscall.Errno { return semTryWait(h.sem) }))
}

func (h *posixSem) count() (int, error) {
	n, errno := semGetValue(h.sem)
	if n < 0 { // POSIX lets a system report minus the number of waiters.
		n = 0
	}
	return n, callError("sem_getvalue", errno)
}

func (h *posixSem) raise() error {
	errno := semPost(h.sem)
	if errno == syscall.EOVERFLOW {
		return fmt.Errorf("%w: %w", ErrOverflow, errno)
	}
	return callError("sem_post", errno)
}
