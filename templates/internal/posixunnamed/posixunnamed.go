//go:build unix

// Package posixunnamed is the back end for unnamed POSIX semaphores through the
// C library: a sem_t for each in the set's mapped file.
package posixunnamed

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys"
	"github.com/semaconf/semaconf/templates/internal/sys/posixsem"
)

// MaxValue is the highest count.
const MaxValue = set.MaxValue

// Backend implements [set.Backend].
type Backend struct{ Calls posixsem.UnnamedCalls }

func (b Backend) Traits() set.Traits {
	return set.Traits{
		ABI:       "unnamed " + posixsem.ABI(b.Calls),
		MaxValue:  MaxValue,
		TimedWait: posixsem.HasTimedWait,
		StateSize: b.Calls.Size(),
		NewSlot:   func(int) []byte { return make([]byte, file.LineSize) },
	}
}

// start is the place of the sem_t in its slot. Where waiters poll, their claim comes first.
func start() int {
	if posixsem.HasTimedWait {
		return 0
	}
	return set.ClaimSize
}

func (b Backend) Create(s *set.Set) error {
	if size := b.Calls.Size(); start()+size > file.LineSize {
		return fmt.Errorf("%w: a sem_t of %d bytes does not fit its slot", errors.ErrUnsupported, size)
	}
	for i := range s.Sems {
		errno := b.Calls.Init(uintptr(s.Slot(i))+uintptr(start()), s.Config.ValueAt(i))
		switch err := sys.Error("sem_init", errno); {
		case errno == syscall.EPERM && runtime.GOOS == "openbsd": // This is how OpenBSD refuses to share a semaphore.
			return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
		case errno == syscall.ENOSPC, errno == syscall.EMFILE, errno == syscall.ENFILE:
			return fmt.Errorf("%w: %w: this is not the disk: the limit on semaphores (SEM_NSEMS_MAX) or open files (ulimit -n) is reached", base.ErrExhausted, err)
		case err != nil:
			return err
		}
	}
	return nil
}

func (b Backend) Open(s *set.Set) error {
	handles := make([]handle, len(s.Sems))
	for i := range handles {
		handles[i].Sem = posixsem.Sem{Calls: b.Calls, Addr: uintptr(s.Slot(i)) + uintptr(start())}
		handles[i].offset = s.Offset(i) + start()
		s.Sems[i].Handle = &handles[i]
	}
	return nil
}

// Find has nothing to look for, since the semaphores are in the file.
func (Backend) Find(*file.File, int) error { return nil }

// Destroy does not call sem_destroy, which is undefined while another
// process may be waiting. The semaphores go with the file.
func (Backend) Destroy(*file.File, bool) error { return nil }

type handle struct {
	posixsem.Sem
	offset int
}

func (h *handle) Zero() error             { return set.Drain(h) }
func (h *handle) Identity() base.Identity { return base.Identity{Offset: int64(h.offset)} }
func (h *handle) Close()                  {}
