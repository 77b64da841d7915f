//go:build sema && sema_interop && (aix || darwin || dragonfly || freebsd || linux || netbsd || openbsd || solaris || (unix && sema_sysv))

package sema

import (
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"syscall"
	"time"
)

// An externalSysV is a System V semaphore whose set another program may remove.
type externalSysV struct{ sem sysvSem }

func (s *externalState) openSysV(key uint32, index int) error {
	if key == 0 || runtime.GOOS == "aix" && key == math.MaxUint32 {
		return fmt.Errorf("%w: that key is IPC_PRIVATE, which names no set", fs.ErrInvalid)
	}
	id, errno := semget(int32(key), 0, 0)
	if errno != 0 {
		return callError("semget", errno)
	}
	x := &externalSysV{sysvSem{id: id, num: uint16(index)}}
	if _, errno := semctl(id, x.sem.num, semGetVal, nil); errno == syscall.EINVAL || int(x.sem.num) != index {
		return fmt.Errorf("%w: the set has no semaphore %d", fs.ErrInvalid, index)
	} else if errno != 0 {
		return x.explain(callError("semctl", errno))
	}
	s.sem, s.polls = x, !sysvHasTimedWait
	return nil
}

func (*externalSysV) explain(err error) error {
	if err != nil && isSysvSetGone(err) {
		return fmt.Errorf("%w: %w", ErrRemoved, err)
	}
	return err
}

func (x *externalSysV) take() (bool, error) {
	taken, err := x.sem.take()
	return taken, x.explain(err)
}

func (x *externalSysV) sysSleep(limit time.Duration) (bool, error) {
	taken, err := x.sem.sysSleep(limit)
	return taken, x.explain(err)
}

// raise checks the count first where the system does not. Other programs take no
// lock, so posts that race at the very limit can still pass it.
func (x *externalSysV) raise() error {
	if !sysvChecksMax {
		if n, _ := x.sem.count(); n >= math.MaxInt16 { // If the call fails, so will the next.
			return ErrOverflow
		}
	}
	return x.explain(x.sem.raise())
}

func (x *externalSysV) count() (int, error) {
	n, err := x.sem.count()
	if err != nil {
		return 0, x.explain(err)
	}
	return n, nil
}
