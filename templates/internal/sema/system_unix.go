//go:build unix && sema_system

package sema

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

// callError describes a failed call. It returns nil if errno is zero.
func callError(call string, errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return os.NewSyscallError(call, errno)
}

// waitResult reads the outcome of a call that may wait. An interrupted call
// took nothing, and the caller goes round again with the time that is left.
func waitResult(call string, errno syscall.Errno) (taken bool, err error) {
	switch errno {
	case syscall.EAGAIN, syscall.ETIMEDOUT, syscall.EINTR:
		return false, nil
	}
	return errno == 0, callError(call, errno)
}

// retryEINTR repeats a call that does not wait for as long as it is interrupted.
func retryEINTR(call func() syscall.Errno) syscall.Errno {
	for {
		if errno := call(); errno != syscall.EINTR {
			return errno
		}
	}
}

// checkedPostTurn does within the process what a record lock does between them.
var checkedPostTurn sync.Mutex

// checkedPost posts unless the count is at MaxValue, where the system would
// not stop there. Close to the limit posters take turns, to keep it exact.
func (s *semState) checkedPost(post func() error) error {
	const margin = 4096 // far more than can be between their check and their post
	n, err := s.count()
	if errors.Is(err, errors.ErrUnsupported) || err == nil && n < backendMaxValue-margin {
		return post()
	}
	if err != nil {
		return err
	}
	checkedPostTurn.Lock()
	defer checkedPostTurn.Unlock()
	if err := setRecordLock(s.file.fd, syscall.F_WRLCK); err != nil {
		return err
	}
	defer func() { _ = setRecordLock(s.file.fd, syscall.F_UNLCK) }() // it cannot fail if locking worked
	if n, err = s.count(); err != nil {
		return err
	}
	if n >= backendMaxValue {
		return ErrOverflow
	}
	return post()
}
