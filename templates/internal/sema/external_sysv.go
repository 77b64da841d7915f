//go:build sema && sema_interop && (aix || darwin || dragonfly || freebsd || linux || netbsd || openbsd || solaris || (unix && sema_sysv))

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"syscall"
)

func (s *externalState) openSysV(key uint32, index int) error {
	if key == 0 || runtime.GOOS == "aix" && key == math.MaxUint32 {
		return fmt.Errorf("%w: that key is IPC_PRIVATE, which names no set", fs.ErrInvalid)
	}
	id, errno := semget(int32(key), 0, 0)
	if errno != 0 {
		return callError("semget", errno)
	}
	sem := &externalSysV{sysvSem{id: id, num: uint16(index)}}
	if _, err := sem.count(); errors.Is(err, syscall.EINVAL) || int(sem.num) != index {
		return fmt.Errorf("%w: the set has no semaphore %d", fs.ErrInvalid, index)
	} else if err != nil {
		return err
	}
	s.sem, s.polls, s.isGone = sem, !sysvHasTimedWait, isSysvSetGone
	return nil
}

type externalSysV struct{ sysvSem }

// raise checks the count first where the system does not. Other programs take no
// lock, so posts that race at the very limit can still pass it.
func (x *externalSysV) raise() error {
	if !sysvChecksMax {
		if n, _ := x.count(); n >= math.MaxInt16 { // If the call fails, so will the next.
			return ErrOverflow
		}
	}
	return x.sysvSem.raise()
}
