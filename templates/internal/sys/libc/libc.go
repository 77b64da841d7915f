//go:build aix || darwin || openbsd || solaris

// Package libc calls the C library by dynamic import, which needs no cgo.
package libc

import (
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
)

// Each system's file ties these to the functions. One that the system lacks stays zero.
var (
	semInit, semOpen, semClose, semUnlink          uintptr
	semPost, semTryWait, semTimedWait, semGetValue uintptr
	semget, semctl, semop, semtimedop, ftok        uintptr
)

// system is set by each system's file. It stays nil where that is left out, and no plan then selects this package.
var system interface {
	semSize() int

	// call calls a function that returns an int, and -1 for failure.
	call(fn *uintptr, a1, a2, a3, a4 uintptr) (int32, syscall.Errno)

	// callOpen calls sem_open, whose SEM_FAILED differs by system.
	callOpen(a1, a2, a3, a4 uintptr) (uintptr, syscall.Errno)
}

// Calls implements the interfaces of packages posixsem and sysvsem.
type Calls struct{}

// The directive keeps pointers among the arguments alive and in place, which a call through an interface would not.
//
//go:uintptrescapes
func (Calls) call(fn *uintptr, a1, a2, a3, a4 uintptr) (int32, syscall.Errno) {
	return system.call(fn, a1, a2, a3, a4)
}

//go:uintptrescapes
func (Calls) callOpen(a1, a2, a3, a4 uintptr) (uintptr, syscall.Errno) {
	return system.callOpen(a1, a2, a3, a4)
}

func (Calls) Size() int { return system.semSize() }

func errnoOf(_ int32, errno syscall.Errno) syscall.Errno { return errno }

func (Calls) Library() string { return "libc" }

func (c Calls) Post(sem uintptr) syscall.Errno { return errnoOf(c.call(&semPost, sem, 0, 0, 0)) }

func (c Calls) TryWait(sem uintptr) syscall.Errno { return errnoOf(c.call(&semTryWait, sem, 0, 0, 0)) }

func (c Calls) TimedWait(sem uintptr, deadline time.Time) syscall.Errno {
	ts := syscall.NsecToTimespec(deadline.UnixNano())
	return errnoOf(c.call(&semTimedWait, sem, uintptr(unsafe.Pointer(&ts)), 0, 0))
}

func (c Calls) GetValue(sem uintptr) (int, syscall.Errno) {
	var n int32
	_, errno := c.call(&semGetValue, sem, uintptr(unsafe.Pointer(&n)), 0, 0)
	return int(n), errno
}

func (c Calls) Init(sem uintptr, value int) syscall.Errno {
	return errnoOf(c.call(&semInit, sem, 1, uintptr(value), 0))
}

func (c Calls) Open(name []byte, flags int, mode uint32, value int) (uintptr, syscall.Errno) {
	return c.callOpen(uintptr(unsafe.Pointer(&name[0])), uintptr(flags), uintptr(mode), uintptr(value))
}

func (c Calls) Close(sem uintptr) { _, _ = c.call(&semClose, sem, 0, 0, 0) }

func (c Calls) Unlink(name []byte) syscall.Errno {
	return errnoOf(c.call(&semUnlink, uintptr(unsafe.Pointer(&name[0])), 0, 0, 0))
}

func (Calls) Dialect() sysvsem.Dialect { return sysvsem.Native() }

func (c Calls) Get(key int32, n, flags int) (int32, syscall.Errno) {
	return c.call(&semget, uintptr(key), uintptr(n), uintptr(flags), 0)
}

// Control passes union semun by value.
func (c Calls) Control(id int32, num uint16, cmd int, arg unsafe.Pointer) (int, syscall.Errno) {
	n, errno := c.call(&semctl, uintptr(id), uintptr(num), uintptr(cmd), uintptr(arg))
	return int(n), errno
}

func (c Calls) Op(id int32, op sysvsem.Op) syscall.Errno {
	return errnoOf(c.call(&semop, uintptr(id), uintptr(unsafe.Pointer(&op)), 1, 0))
}

func (c Calls) TimedOp(id int32, op sysvsem.Op, limit time.Duration) syscall.Errno {
	ts := syscall.NsecToTimespec(int64(limit))
	return errnoOf(c.call(&semtimedop, uintptr(id), uintptr(unsafe.Pointer(&op)), 1, uintptr(unsafe.Pointer(&ts))))
}

// Ftok is for AIX and Solaris, which each have an ftok of their own.
func (c Calls) Ftok(path *byte, id byte) (int32, syscall.Errno) {
	return c.call(&ftok, uintptr(unsafe.Pointer(path)), uintptr(id), 0, 0)
}
