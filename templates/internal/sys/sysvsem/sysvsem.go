//go:build unix

// Package sysvsem has the calls on System V semaphores. [Calls] is any route to
// them, and on Linux and three BSDs the type Direct is the one by system calls.
package sysvsem

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sys"
)

// Calls is one route to semget, semctl, semop and semtimedop.
type Calls interface {
	Dialect() Dialect
	Get(key int32, n, flags int) (id int32, errno syscall.Errno)
	Control(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno)
	Op(id int32, op Op) syscall.Errno
	TimedOp(id int32, op Op, limit time.Duration) syscall.Errno
}

// An Op is a struct sembuf.
type Op struct {
	Num   uint16
	Add   int16
	Flags int16
}

// A Dialect is a system's flags and commands, from sys/ipc.h and sys/sem.h.
type Dialect struct {
	Create, Excl, NoWait   int
	Remove, Stat           int
	GetVal, SetVal, SetAll int
	OwnerOffset            int // where struct semid_ds has a user ID
}

// Native returns the dialect of a system that Go has a port to.
func Native() Dialect {
	d := Dialect{Create: 0o1000, Excl: 0o2000, NoWait: 0o4000, Stat: 2, GetVal: 5, SetVal: 8, SetAll: 9} // Darwin and the four BSDs agree on these.
	switch runtime.GOOS {
	case "linux", "android":
		d.GetVal, d.SetVal, d.SetAll, d.OwnerOffset = 12, 16, 17, 4
	case "solaris", "illumos":
		d.Remove, d.Stat = 10, 12
	case "aix": // These are as src/unix/aix/mod.rs in rust-lang/libc gives them.
		d.Create, d.Stat = 0o20000, 102
	}
	return d
}

// HasTimedWait reports whether the system has semtimedop, which POSIX does not.
func HasTimedWait() bool {
	switch runtime.GOOS {
	case "linux", "android", "solaris", "illumos", "aix":
		return !actsLikeBSD
	}
	return false
}

// StopsAtMax reports whether semop stops at 32767. On most systems the count goes on, and wraps at 65536.
func StopsAtMax() bool { return (runtime.GOOS == "linux" || runtime.GOOS == "freebsd") && !actsLikeBSD }

// actsLikeBSD is set only for tests.
var actsLikeBSD bool

// IsGone reports whether a call failed because its set cannot be found any more.
func IsGone(err error) bool { return errors.Is(err, syscall.EIDRM) || errors.Is(err, syscall.EINVAL) }

// A Sem is one semaphore. SEM_UNDO is never used on it, as that would take back
// a post when the poster exits.
type Sem struct {
	Calls Calls
	ID    int32
	Num   uint16
}

func (s *Sem) add(n int16) syscall.Errno {
	op := Op{Num: s.Num, Add: n, Flags: int16(s.Calls.Dialect().NoWait)}
	return sys.RetryEINTR(func() syscall.Errno { return s.Calls.Op(s.ID, op) })
}

// Take takes one from the count unless it is zero.
func (s *Sem) Take() (bool, error) { return sys.Taken("semop", s.add(-1)) }

// TakeWithin is Take, but may sleep once, for at most limit.
func (s *Sem) TakeWithin(_ context.Context, limit time.Duration) (bool, error) {
	return sys.Taken("semtimedop", s.Calls.TimedOp(s.ID, Op{Num: s.Num, Add: -1}, limit))
}

// Raise adds one to the count.
func (s *Sem) Raise() error {
	errno := s.add(1)
	if errno == syscall.ERANGE {
		return fmt.Errorf("%w: %w", base.ErrOverflow, errno)
	}
	return sys.Error("semop", errno)
}

// Count returns the count.
func (s *Sem) Count() (int, error) {
	n, errno := s.Calls.Control(s.ID, s.Num, s.Calls.Dialect().GetVal, nil)
	return n, sys.Error("semctl", errno)
}
