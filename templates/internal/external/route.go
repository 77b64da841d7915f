package external

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"strings"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
)

// Noun is what errors call an External.
const Noun base.Noun = "semaphore"

// A POSIX is a route to named and unnamed semaphores. Its arguments have been checked.
type POSIX interface {
	OpenNamed(name string) (*Sem, error)
	CreateNamed(name string, value int, mode fs.FileMode) (*Sem, error)
	RemoveNamed(name string) error
	OpenUnnamed(mem []byte) (*Sem, error)
	InitUnnamed(mem []byte, value int) (*Sem, error)
}

// A SysV is a route to System V semaphores.
type SysV interface {
	Open(key uint32, index int) (*Sem, error)
	Key(path string, id byte) (uint32, error)
}

// NoPOSIX stands in where a build has no such route.
type NoPOSIX struct{}

func (NoPOSIX) err() error {
	return fmt.Errorf("%w: this build reaches POSIX semaphores on %s/%s only through the C library; "+
		"generate with --interop=libc, and build with CGO_ENABLED=1 and a C compiler", errors.ErrUnsupported, runtime.GOOS, runtime.GOARCH)
}

func (n NoPOSIX) OpenNamed(string) (*Sem, error)                     { return nil, n.err() }
func (n NoPOSIX) CreateNamed(string, int, fs.FileMode) (*Sem, error) { return nil, n.err() }
func (n NoPOSIX) RemoveNamed(string) error                           { return n.err() }
func (n NoPOSIX) OpenUnnamed([]byte) (*Sem, error)                   { return nil, n.err() }
func (n NoPOSIX) InitUnnamed([]byte, int) (*Sem, error)              { return nil, n.err() }

// NoSysV stands in where a build has no such route.
type NoSysV struct{}

func (NoSysV) Open(uint32, int) (*Sem, error) {
	return nil, fmt.Errorf("%w: this build has no System V semaphores on %s; use a named semaphore", errors.ErrUnsupported, runtime.GOOS)
}

func (NoSysV) Key(string, byte) (uint32, error) {
	return 0, fmt.Errorf("%w: no ftok is known for %s; pass the key itself", errors.ErrUnsupported, runtime.GOOS)
}

// CheckName refuses a name that the system would.
func CheckName(name string) error {
	// Most systems keep a semaphore in a file of that name. Darwin and Windows do not.
	isFileName := runtime.GOOS != "darwin" && runtime.GOOS != "ios" && runtime.GOOS != "windows"
	name = strings.TrimLeft(name, "/")
	tooLong := len(name) > 255 && runtime.GOOS != "windows"
	if name == "" || tooLong || strings.Contains(name, "\x00") || isFileName && strings.Contains(name, "/") {
		return fmt.Errorf("%w: a name must not be empty or too long, and must have no NUL, and no slash but at its start", fs.ErrInvalid)
	}
	return nil
}

// CheckValue refuses a count that no system allows.
func CheckValue(value int) error {
	if value < 0 || int64(value) > math.MaxInt32 {
		return fmt.Errorf("%w: the count %d is not between 0 and %d", fs.ErrInvalid, value, math.MaxInt32)
	}
	return nil
}

// SemIn returns the start of mem, if a sem_t of the given size could be there.
func SemIn(mem []byte, size int) (unsafe.Pointer, error) {
	if len(mem) < size {
		return nil, Noun.Mismatch("the memory has %d bytes, and a sem_t has %d", len(mem), size)
	}
	if alignment := base.Min(size, int(unsafe.Alignof(uintptr(0)))); uintptr(unsafe.Pointer(&mem[0]))%uintptr(alignment) != 0 {
		return nil, Noun.Mismatch("the memory is not aligned to %d bytes; the offset may be wrong, or the C struct packed", alignment)
	}
	return unsafe.Pointer(&mem[0]), nil
}
