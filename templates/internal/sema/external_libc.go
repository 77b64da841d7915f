//go:build sema && sema_interop && (aix || darwin || openbsd || solaris || (unix && cgo && sema_interop_libc))

package sema

import (
	"fmt"
	"io/fs"
	"syscall"
	"unsafe"
)

// POSIX semaphores through the C library, which alone knows what a sem_t holds.

// A libcUnnamedSem keeps its memory from being collected, in case that is Go's.
type libcUnnamedSem struct {
	posixSem
	mem []byte
}

func (s *externalState) openUnnamed(mem []byte) error {
	start, err := externalSemIn(mem, posixSemSize())
	if err != nil {
		return err
	}
	s.sem = &libcUnnamedSem{posixSem{uintptr(start)}, mem}
	s.polls = !posixHasTimedWait
	return nil
}

func (s *externalState) initUnnamed(mem []byte, value int) error {
	if err := s.openUnnamed(mem); err != nil {
		return err
	}
	errno := semInit(uintptr(unsafe.Pointer(&mem[0])), value)
	return orInvalidArgument(errno, callError("sem_init", errno))
}

func (s *externalState) openNamed(name string) error { return s.semOpen(name, 0, 0, 0) }

func (s *externalState) createNamed(name string, value int, mode fs.FileMode) error {
	if err := s.semOpen(name, syscall.O_CREAT|syscall.O_EXCL, mode, value); err != nil {
		return err
	}
	_ = chmodNamed(name, mode) // If this fails, the semaphore still works for those whom the umask lets in.
	return nil
}

func (s *externalState) semOpen(name string, flags int, mode fs.FileMode, value int) error {
	sem, errno := openNamed(name, flags, mode, value)
	switch {
	case errno == 0:
		s.sem, s.polls, s.release = &posixSem{sem}, !posixHasTimedWait, func() { semClose(sem) }
		return nil
	case flags == 0 && (errno == syscall.ENOENT || errno == syscall.EACCES): // These are about the name, and not its folder.
		return callError("sem_open", errno)
	}
	return orInvalidArgument(errno, explainSemOpen(errno))
}

func removeExternalName(name string) error {
	errno := semUnlink(append([]byte(name), 0))
	return orInvalidArgument(errno, callError("sem_unlink", errno))
}

// orInvalidArgument makes err match fs.ErrInvalid if the system has refused a name or a count.
func orInvalidArgument(errno syscall.Errno, err error) error {
	if errno == syscall.EINVAL || errno == syscall.ENAMETOOLONG {
		return fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	return err
}
