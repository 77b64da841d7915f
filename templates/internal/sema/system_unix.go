//go:build unix && sema_system

package sema

import (
	"errors"
	"syscall"
)

// waitResult reads the outcome of a call that may wait. An interrupted call
// took nothing, and the caller goes round again with the time that is left.
func waitResult(call string, errno syscall.Errno) (taken bool, err error) {
	return errno == 0, sleepError(call, errno)
}

// checkedPost enforces MaxValue on systems whose own post does not stop there.
// Near the limit, posters take turns so that no two pass the check together.
func (s *semState) checkedPost(post func() error) error {
	const margin = 4096 // Far fewer posters than this can be between their check and their post.
	n, err := s.count()
	if errors.Is(err, errors.ErrUnsupported) || err == nil && n < backendMaxValue-margin {
		return post()
	}
	if err != nil {
		return err
	}
	return semRetry(semDeadline(), func() error {
		if !s.set.nearMax.TryLock() { // The file's lock does not keep out goroutines that share its descriptor.
			return semWaitingFor("another goroutine that is posting")
		}
		defer s.set.nearMax.Unlock()
		unlock, err := s.set.file.lock()
		if err != nil {
			return err
		}
		defer unlock()
		if n, err := s.count(); err != nil {
			return err
		} else if n >= backendMaxValue {
			return ErrOverflow
		}
		return post()
	})
}

// retryEINTR repeats a call that does not wait, for as long as signals interrupt it.
func retryEINTR(call func() syscall.Errno) syscall.Errno {
	for {
		if errno := call(); errno != syscall.EINTR {
			return errno
		}
	}
}
