// Package win32 is the back end for Win32 semaphores: a named kernel object for each.
// Windows destroys one when its last handle is closed, so a set lasts only while
// some process has it open.
package win32

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys/winsem"
)

// MaxValue is the highest count.
const MaxValue = set.MaxValue

// Backend implements [set.Backend].
type Backend struct{}

func (Backend) Traits() set.Traits {
	return set.Traits{ABI: "win32", MaxValue: MaxValue, StopsAtMax: true, TimedWait: true, EndsWithHandles: true}
}

// Name returns a global name, so that services and every logged-on user find the same object.
func Name(f *file.File, i int) string { return fmt.Sprintf(`Global\sema-%016x-%d`, f.Token, i) }

func (Backend) Create(s *set.Set) error {
	return winsem.WithSecurity(s.Config.Mode, func(security *syscall.SecurityAttributes) error {
		return adoptEach(s, func(name string, i int) (winsem.Sem, error) {
			return winsem.Create(security, name, s.Config.ValueAt(i), MaxValue)
		})
	})
}

func (Backend) Open(s *set.Set) error {
	return adoptEach(s, func(name string, _ int) (winsem.Sem, error) { return open(name) })
}

func adoptEach(s *set.Set, get func(name string, i int) (winsem.Sem, error)) error {
	for i := range s.Sems {
		name := Name(s.File, i)
		sem, err := get(name, i)
		if err != nil {
			return err
		}
		s.Sems[i].Handle = &handle{sem, name}
	}
	return nil
}

func open(name string) (winsem.Sem, error) {
	sem, err := winsem.Open(name)
	if errors.Is(err, syscall.ERROR_FILE_NOT_FOUND) {
		return 0, fmt.Errorf("%w: Windows destroyed it when the last process closed it", base.ErrRemoved)
	}
	return sem, err
}

func (Backend) Find(f *file.File, i int) error {
	sem, err := open(Name(f, i))
	if err == nil {
		sem.Close()
	}
	return err
}

// Destroy has nothing to do: no one can take a semaphore away from a process that holds it open.
func (Backend) Destroy(*file.File, bool) error { return nil }

type handle struct {
	winsem.Sem
	name string
}

func (h *handle) Zero() error             { return set.Drain(h) }
func (h *handle) Identity() base.Identity { return base.Identity{Name: h.name} }
