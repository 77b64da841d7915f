package rig

import (
	"sync"
	"syscall"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sys/cgo/cnamed"
	"github.com/semaconf/semaconf/templates/internal/sys/cgo/cposix"
	"github.com/semaconf/semaconf/templates/internal/sys/cgo/cunnamed"
)

// descriptors holds the sem_t that each semaphore's descriptor stands for.
var descriptors sync.Map

func semOf(sem uintptr) uintptr {
	if host, is := descriptors.Load(sem); is {
		return host.(uintptr)
	}
	return sem
}

type posix struct{ cposix.Calls }

func (posix) Library() string { return "libc" }

func (p posix) Post(sem uintptr) syscall.Errno    { return p.Calls.Post(semOf(sem)) }
func (p posix) TryWait(sem uintptr) syscall.Errno { return p.Calls.TryWait(semOf(sem)) }

func (p posix) TimedWait(sem uintptr, deadline time.Time) syscall.Errno {
	if has("no sem_getvalue or sem_timedwait") {
		return syscall.ENOSYS
	}
	return p.Calls.TimedWait(sem, deadline)
}

func (p posix) GetValue(sem uintptr) (int, syscall.Errno) {
	if has("no sem_getvalue or sem_timedwait") {
		return 0, syscall.ENOSYS
	}
	return p.Calls.GetValue(sem)
}

// Unnamed implements posixsem.UnnamedCalls.
type Unnamed struct {
	posix
	host cunnamed.Calls
}

func (u Unnamed) Init(sem uintptr, value int) syscall.Errno {
	switch {
	case has("sem_init gives ENOSYS"):
		return syscall.ENOSYS
	case has("sem_init gives EPERM"):
		return syscall.EPERM
	}
	return u.host.Init(sem, value)
}

// Named implements posixsem.NamedCalls.
type Named struct {
	posix
	host cnamed.Calls
}

func (n Named) Open(name []byte, flags int, mode uint32, value int) (uintptr, syscall.Errno) {
	if has("sem_open counts no opens") {
		return n.openUncounted(name, flags, mode, value)
	}
	if !has("a sem_t is an inherited descriptor") {
		return n.host.Open(name, flags, mode, value)
	}
	fd, err := syscall.Open("/dev/null", syscall.O_RDONLY, 0)
	if err != nil {
		return 0, err.(syscall.Errno)
	}
	sem, errno := n.host.Open(name, flags, mode, value)
	if errno != 0 {
		syscall.Close(fd)
		return 0, errno
	}
	descriptors.Store(uintptr(fd), sem)
	return uintptr(fd), 0
}

// mapped holds each sem_t that openUncounted has returned, until it is closed.
var mapped sync.Map

// openUncounted takes back the host's count of a second open, so the first Close unmaps the semaphore.
func (n Named) openUncounted(name []byte, flags int, mode uint32, value int) (uintptr, syscall.Errno) {
	sem, errno := n.host.Open(name, flags, mode, value)
	if errno == 0 {
		if _, again := mapped.LoadOrStore(sem, true); again {
			n.host.Close(sem)
		}
	}
	return sem, errno
}

func (n Named) Close(sem uintptr) {
	mapped.Delete(sem)
	n.host.Close(semOf(sem))
	if _, is := descriptors.LoadAndDelete(sem); is {
		syscall.Close(int(sem))
	}
}

func (n Named) Unlink(name []byte) syscall.Errno { return n.host.Unlink(name) }
