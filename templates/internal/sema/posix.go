//go:build unix && sema_posix

package sema

// Unnamed and named POSIX semaphores share this much of a back end.

const backendVia = "libc"

var backendSleeps = posixHasTimedWait

func backendStateSize() int { return posixSemSize() }

func (s *semState) sysPost() error {
	return s.checkedPost(s.raise)
}

func (s *semState) zero() error { return s.drain() }

// isRemovedErrno is false because a sem_t stays usable until it is closed.
func isRemovedErrno(error) bool { return false }
