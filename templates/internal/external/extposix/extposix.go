//go:build unix

// Package extposix reaches other programs' POSIX semaphores through the C library,
// which alone knows what a sem_t holds.
package extposix

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/external"
	"github.com/semaconf/semaconf/templates/internal/sys"
	"github.com/semaconf/semaconf/templates/internal/sys/posixsem"
)

// Route implements [external.POSIX].
type Route struct {
	Named   posixsem.NamedCalls
	Unnamed posixsem.UnnamedCalls
}

// An unnamed keeps its memory from being collected, in case that is Go's.
type unnamed struct {
	posixsem.Sem
	mem []byte
}

// newSem counts on a signal only with glibc. Other libraries, such as musl, may go back to sleep after one,
// and so does glibc where the kernel starts its sleep again.
func (r Route) newSem(object external.Object, release func()) *external.Sem {
	isInterruptible := r.Named.Library() == "glibc" && !mayRestartSleeps()
	return &external.Sem{Object: object, Polls: !posixsem.HasTimedWait, Interruptible: isInterruptible, Release: release}
}

// mayRestartSleeps reports whether this may be gVisor, where a signal does not end a sleep that
// has an absolute deadline. gVisor is recognised by the fixed date that it gives for its kernel.
func mayRestartSleeps() bool {
	version, err := os.ReadFile("/proc/version")
	return err != nil || bytes.Contains(version, []byte("Sun Jan 10 15:06:54 PST 2016"))
}

func (r Route) OpenUnnamed(mem []byte) (*external.Sem, error) {
	start, err := external.SemIn(mem, r.Unnamed.Size())
	if err != nil {
		return nil, err
	}
	return r.newSem(&unnamed{posixsem.Sem{Calls: r.Unnamed, Addr: uintptr(start)}, mem}, nil), nil
}

func (r Route) InitUnnamed(mem []byte, value int) (*external.Sem, error) {
	s, err := r.OpenUnnamed(mem)
	if err != nil {
		return nil, err
	}
	errno := r.Unnamed.Init(uintptr(unsafe.Pointer(&mem[0])), value)
	return s, orInvalidArgument(errno, sys.Error("sem_init", errno))
}

func (r Route) OpenNamed(name string) (*external.Sem, error) { return r.open(name, 0, 0, 0) }

func (r Route) CreateNamed(name string, value int, mode fs.FileMode) (*external.Sem, error) {
	s, err := r.open(name, syscall.O_CREAT|syscall.O_EXCL, mode, value)
	if err == nil {
		_ = posixsem.Chmod(r.Named, name, mode) // If this fails, the semaphore still works for those whom the umask lets in.
	}
	return s, err
}

func (r Route) open(name string, flags int, mode fs.FileMode, value int) (*external.Sem, error) {
	sem, errno := posixsem.Open(r.Named, name, flags, mode, value)
	switch {
	case errno == 0:
		return r.newSem(&posixsem.Sem{Calls: r.Named, Addr: sem}, func() { posixsem.Close(r.Named, sem) }), nil
	case flags == 0 && (errno == syscall.ENOENT || errno == syscall.EACCES): // These are about the name, and not its folder.
		return nil, sys.Error("sem_open", errno)
	}
	return nil, orInvalidArgument(errno, posixsem.ExplainOpen(errno))
}

func (r Route) RemoveNamed(name string) error {
	errno := r.Named.Unlink(append([]byte(name), 0))
	return orInvalidArgument(errno, sys.Error("sem_unlink", errno))
}

// orInvalidArgument makes err match fs.ErrInvalid if the system has refused a name or a count.
func orInvalidArgument(errno syscall.Errno, err error) error {
	if errno == syscall.EINVAL || errno == syscall.ENAMETOOLONG {
		return fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	return err
}
