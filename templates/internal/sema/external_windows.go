//go:build sema && sema_interop

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"syscall"
)

// Named Win32 semaphores, which are the only kind that Windows has.

// From winerror.h.
const (
	errInvalidHandle = syscall.Errno(6)
	errInvalidName   = syscall.Errno(123)
	errBadPathName   = syscall.Errno(161)
	errNameTooLong   = syscall.Errno(206)
)

func (s *externalState) openNamed(name string) error { return s.adopt(openWin32Semaphore(name)) }

func (s *externalState) createNamed(name string, value int, mode fs.FileMode) error {
	return withSecurity(mode, func(security *syscall.SecurityAttributes) error {
		return s.adopt(createWin32Semaphore(security, name, value, math.MaxInt32))
	})
}

// adopt takes charge of a handle, or explains why there is none.
func (s *externalState) adopt(handle syscall.Handle, err error) error {
	var errno syscall.Errno
	errors.As(err, &errno)
	switch errno {
	case errInvalidHandle:
		return externalNoun.mismatch("the name belongs to a mutex, an event or some other kind of object: %w", err)
	case errInvalidName, errBadPathName, errNameTooLong, syscall.ERROR_PATH_NOT_FOUND: // The last is for a backslash that ends no namespace.
		return fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	s.sem = &semHandle{handle}
	s.release = func() { _ = syscall.CloseHandle(handle) } // It fails only for a value that is not a handle.
	return err
}

func removeExternalName(string) error {
	return fmt.Errorf("%w: on Windows a name lasts until its last handle is closed; use Close", errors.ErrUnsupported)
}

func errNoUnnamed() error {
	return fmt.Errorf("%w: Windows has no sem_t; use a named semaphore", errors.ErrUnsupported)
}

func (*externalState) openUnnamed([]byte) error      { return errNoUnnamed() }
func (*externalState) initUnnamed([]byte, int) error { return errNoUnnamed() }
