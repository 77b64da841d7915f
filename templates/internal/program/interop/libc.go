//go:build linux && cgo

package interop

/*
#cgo LDFLAGS: -pthread
#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>

#if defined(__GLIBC__) && !defined(__UCLIBC__)
#include <gnu/libc-version.h>
static const char *glibc_version(void) { return gnu_get_libc_version(); }
#else
static const char *glibc_version(void) { return ""; }
#endif

// Go cannot call sem_open itself, which is variadic.
static sem_t *open_named(const char *name, int flags, unsigned value) {
	sem_t *sem = sem_open(name, flags, 0600, value);
	return sem == SEM_FAILED ? NULL : sem;
}
*/
import "C"

import (
	"errors"
	"os"
	"syscall"
	"unsafe"
)

// glibcVersion returns "" if the C library is some other one.
func glibcVersion() string { return C.GoString(C.glibc_version()) }

// A cSem is a semaphore as the C library uses it.
type cSem struct{ sem *C.sem_t }

func cSemIn(mem []byte) cSem { return cSem{(*C.sem_t)(unsafe.Pointer(&mem[0]))} }

func cOpen(name string, flags, value int) (cSem, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	sem, errno := C.open_named(cName, C.int(flags), C.uint(value))
	if sem == nil {
		return cSem{}, os.NewSyscallError("sem_open", errno)
	}
	return cSem{sem}, nil
}

func cUnlink(name string) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	C.sem_unlink(cName)
}

// cError returns the error of a call. A call that succeeds may still set errno.
func cError(call string, result C.int, errno error) error {
	if result == 0 {
		return nil
	}
	return os.NewSyscallError(call, errno)
}

func (c cSem) init(value int) error {
	result, errno := C.sem_init(c.sem, 1, C.uint(value))
	return cError("sem_init", result, errno)
}

func (c cSem) Post() error {
	result, errno := C.sem_post(c.sem)
	return cError("sem_post", result, errno)
}

func (c cSem) TryWait() (bool, error) {
	result, errno := C.sem_trywait(c.sem)
	if result != 0 && errors.Is(errno, syscall.EAGAIN) {
		return false, nil
	}
	return result == 0, cError("sem_trywait", result, errno)
}

func (c cSem) Value() (int, error) {
	var value C.int
	result, errno := C.sem_getvalue(c.sem, &value)
	return int(value), cError("sem_getvalue", result, errno)
}

func (c cSem) sleep() (taken bool, err error) {
	result, errno := C.sem_wait(c.sem)
	if result != 0 && errors.Is(errno, syscall.EINTR) {
		return false, nil
	}
	return result == 0, cError("sem_wait", result, errno)
}
