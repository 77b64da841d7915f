//go:build unix && sema_posix

package sema

import (
	"runtime"
	"syscall"
	"time"
)

// Unnamed and named POSIX semaphores share these calls on a sem_t.

const backendVia = "libc"

// Darwin has no sem_timedwait.
var backendSleeps = runtime.GOOS != "darwin" && runtime.GOOS != "ios"

func (h *semHandle) sysSleep(limit time.Duration) (bool, error) {
	return waitResult("sem_timedwait", semTimedWait(h.sem, time.Now().Add(limit)))
}

func (h *semHandle) take() (bool, error) {
	return waitResult("sem_trywait", retryEINTR(func() syscall.Errno { return semTryWait(h.sem) }))
}

func (s *semState) sysPost() error {
	return s.checkedPost(func() error { return callError("sem_post", semPost(s.sem)) })
}

func (s *semState) zero() error { return s.drain() }

func (h *semHandle) count() (int, error) {
	n, errno := semGetValue(h.sem)
	if n < 0 { // POSIX lets a system report minus the number of waiters.
		n = 0
	}
	return n, callError("sem_getvalue", errno)
}

// isRemovedErrno is false because a sem_t stays usable until it is closed.
func isRemovedErrno(error) bool { return false }
