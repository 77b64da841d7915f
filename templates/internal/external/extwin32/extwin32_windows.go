// Package extwin32 reaches other programs' named Win32 semaphores, which are the only kind that Windows has.
package extwin32

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/external"
	"github.com/semaconf/semaconf/templates/internal/sys/winsem"
)

// From winerror.h.
const (
	errInvalidHandle = syscall.Errno(6)
	errInvalidName   = syscall.Errno(123)
	errBadPathName   = syscall.Errno(161)
	errNameTooLong   = syscall.Errno(206)
)

// Route implements [external.POSIX].
type Route struct{}

func (Route) OpenNamed(name string) (*external.Sem, error) { return adopt(winsem.Open(name)) }

func (Route) CreateNamed(name string, value int, mode fs.FileMode) (s *external.Sem, err error) {
	err = winsem.WithSecurity(mode, func(security *syscall.SecurityAttributes) error {
		s, err = adopt(winsem.Create(security, name, value, math.MaxInt32))
		return err
	})
	return s, err
}

// adopt takes charge of a handle, or explains why there is none.
func adopt(sem winsem.Sem, err error) (*external.Sem, error) {
	var errno syscall.Errno
	errors.As(err, &errno)
	switch errno {
	case errInvalidHandle:
		return nil, external.Noun.Mismatch("the name belongs to a mutex, an event or some other kind of object: %w", err)
	case errInvalidName, errBadPathName, errNameTooLong, syscall.ERROR_PATH_NOT_FOUND: // The last is for a backslash that ends no namespace.
		return nil, fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	return &external.Sem{Object: sem, Release: sem.Close}, err
}

func (Route) RemoveNamed(string) error {
	return fmt.Errorf("%w: on Windows a name lasts until its last handle is closed; use Close", errors.ErrUnsupported)
}

func (Route) OpenUnnamed([]byte) (*external.Sem, error) {
	return nil, fmt.Errorf("%w: Windows has no sem_t; use a named semaphore", errors.ErrUnsupported)
}

func (r Route) InitUnnamed(mem []byte, _ int) (*external.Sem, error) { return r.OpenUnnamed(mem) }
