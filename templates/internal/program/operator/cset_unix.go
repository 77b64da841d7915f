//go:build unix

package operator

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/posixnamed"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys"
	"github.com/semaconf/semaconf/templates/internal/sys/posixsem"
	"github.com/semaconf/semaconf/templates/internal/sysv"
)

// objectsOf fails unless the set's semaphores can be reached from here.
func (o Operator) objectsOf(s *cSet) (cObjects, error) {
	switch {
	case s.kind == "unnamed":
		return cUnnamed{s}, nil
	case s.kind == "named" && runtime.GOOS == "linux" && (s.library == "glibc" || s.library == "musl"):
		return cNamedFiles{s}, nil
	}
	for _, b := range o {
		if own, ok := b.Backend.(sysv.Backend); ok && s.kind == "sysv" {
			return cSysV{s, own.Calls}, nil
		}
		if own, ok := b.Backend.(posixnamed.Backend); ok && s.kind == "named" && s.library == own.Calls.Library() {
			return cNamed{s, own.Calls}, nil
		}
	}
	return nil, s.unreachable()
}

// cUnnamed semaphores are in the set's file, and go with it.
type cUnnamed struct{ *cSet }

func (s cUnnamed) describe(all []semaphoreDescription) error {
	for i := range all {
		var slot [cSlotSize]byte
		if _, err := s.file.FD.ReadAt(slot[:], all[i].Offset); errors.Is(err, io.EOF) {
			return set.Noun.Removed(" from outside: its file was truncated")
		} else if err != nil {
			return base.WithoutPath(err)
		}
		all[i].Count = countIn([8]byte(slot[:]), s.abi())
	}
	return nil
}

func (cUnnamed) destroy() error { return nil }

// cNamedFiles are named semaphores on Linux, which are files whichever C library made them.
type cNamedFiles struct{ *cSet }

func (s cNamedFiles) describe(all []semaphoreDescription) error {
	for i := range all {
		var state [8]byte
		if err := readStart(posixsem.BackingFile(all[i].Name, s.library), state[:]); errors.Is(err, fs.ErrNotExist) {
			return set.Noun.Gone()
		} else if err != nil {
			return err
		}
		all[i].Count = countIn(state, s.abi())
	}
	return nil
}

func (s cNamedFiles) destroy() error {
	for i := range s.len {
		name := posixsem.BackingFile(s.identify(i).Name, s.library)
		if err := syscall.Unlink(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return &os.PathError{Op: "unlink", Path: name, Err: err}
		}
	}
	return nil
}

// cNamed semaphores are reached through the system's one C library.
type cNamed struct {
	*cSet
	calls posixsem.NamedCalls
}

func (s cNamed) describe(all []semaphoreDescription) error {
	for i := range all {
		sem, errno := posixsem.Open(s.calls, all[i].Name, 0, 0, 0)
		if errno == syscall.ENOENT {
			return set.Noun.Gone()
		} else if errno != 0 {
			return sys.Error("sem_open", errno)
		}
		if n, err := (&posixsem.Sem{Calls: s.calls, Addr: sem}).Count(); err == nil && s.bits == strconv.IntSize {
			all[i].Count = &n
		}
		posixsem.Close(s.calls, sem)
	}
	return nil
}

func (s cNamed) destroy() error {
	for i := range s.len {
		if errno := s.calls.Unlink(append([]byte(s.identify(i).Name), 0)); errno != 0 && errno != syscall.ENOENT {
			return sys.Error("sem_unlink", errno)
		}
	}
	return nil
}
