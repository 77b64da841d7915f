//go:build unix

// Package posixsem has the calls on POSIX semaphores, through any route to the C library.
package posixsem

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sys"
)

// Calls are the functions that both kinds of semaphore need. Each takes a
// sem_t *, which on Darwin is really a descriptor.
type Calls interface {
	Library() string // "glibc", "musl", "bionic" or "libc"
	Size() int       // of a sem_t
	Post(sem uintptr) syscall.Errno
	TryWait(sem uintptr) syscall.Errno
	TimedWait(sem uintptr, deadline time.Time) syscall.Errno
	GetValue(sem uintptr) (int, syscall.Errno)
}

// UnnamedCalls adds sem_init, for sharing between processes.
type UnnamedCalls interface {
	Calls
	Init(sem uintptr, value int) syscall.Errno
}

// NamedCalls adds the functions on names, which end in a NUL.
type NamedCalls interface {
	Calls
	Open(name []byte, flags int, mode uint32, value int) (uintptr, syscall.Errno)
	Close(sem uintptr)
	Unlink(name []byte) syscall.Errno
}

// HasTimedWait says that the system has sem_timedwait. Only tests change it.
var HasTimedWait = runtime.GOOS != "darwin" && runtime.GOOS != "ios"

// ABI names the C library, as those differ in how they lay out and where they keep a semaphore.
func ABI(calls Calls) string { return calls.Library() + " " + strconv.Itoa(strconv.IntSize) + "-bit" }

// A Sem is one semaphore.
type Sem struct {
	Calls Calls
	Addr  uintptr
}

// Take takes one from the count unless it is zero.
func (s *Sem) Take() (bool, error) {
	return sys.Taken("sem_trywait", sys.RetryEINTR(func() syscall.Errno { return s.Calls.TryWait(s.Addr) }))
}

// TakeWithin is Take, but may sleep once, for at most limit.
func (s *Sem) TakeWithin(_ context.Context, limit time.Duration) (bool, error) {
	return sys.Taken("sem_timedwait", s.Calls.TimedWait(s.Addr, time.Now().Add(limit)))
}

// Raise adds one to the count.
func (s *Sem) Raise() error {
	errno := s.Calls.Post(s.Addr)
	if errno == syscall.EOVERFLOW {
		return fmt.Errorf("%w: %w", base.ErrOverflow, errno)
	}
	return sys.Error("sem_post", errno)
}

// Count returns the count.
func (s *Sem) Count() (int, error) {
	n, errno := s.Calls.GetValue(s.Addr)
	if n < 0 { // POSIX lets a system report minus the number of waiters.
		n = 0
	}
	return n, sys.Error("sem_getvalue", errno)
}
