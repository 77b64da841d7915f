package sema

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"

	sembase "github.com/semaconf/semaconf/templates/internal/base"
	semexternal "github.com/semaconf/semaconf/templates/internal/external"
)

// An External is a semaphore that programs in other languages use too: a POSIX or
// System V one, or on Windows a named Win32 one. It is the system's object and
// nothing more, so it has no file, and is not closed unless Close is called.
//
// Its methods mean what those of a [Semaphore] do, and its errors match the same
// values. A kind that this build cannot reach gives [errors.ErrUnsupported], with
// the cause. An External is safe for use by many goroutines.
type External struct {
	impl *semexternal.Sem
	name string // for errors
}

// OpenNamed opens a semaphore that sem_open made, or on Windows CreateSemaphore.
// A name that the system would refuse gives [fs.ErrInvalid].
func OpenNamed(name string) (*External, error) {
	open := func() (*semexternal.Sem, error) { return semPOSIX.OpenNamed(name) }
	return newExternal("open", "named", name, open, semexternal.CheckName(name))
}

// CreateNamed makes a semaphore for sem_open to find, and opens it. If the name is
// taken the error matches [fs.ErrExist]. The mode is as in [Config].
func CreateNamed(name string, value int, mode fs.FileMode) (*External, error) {
	c, modeErr := sembase.Config{Mode: mode}.WithDefaults(0)
	create := func() (*semexternal.Sem, error) { return semPOSIX.CreateNamed(name, value, c.Mode) }
	return newExternal("create", "named", name, create, semexternal.CheckName(name), semexternal.CheckValue(value), modeErr)
}

// RemoveNamed frees the name, as sem_unlink does. Those who have the semaphore open go on.
// On Windows, where a name lasts as long as its handles, it gives [errors.ErrUnsupported].
func RemoveNamed(name string) error {
	remove := func() (*semexternal.Sem, error) { return nil, semPOSIX.RemoveNamed(name) }
	_, err := newExternal("remove", "named", name, remove, semexternal.CheckName(name))
	return err
}

// OpenUnnamed uses the sem_t at the start of mem, which sem_init has made for sharing
// between processes. The caller maps mem, and keeps it mapped until Close. Memory
// that can be seen not to hold such a semaphore gives [ErrMismatch], and is left alone.
func OpenUnnamed(mem []byte) (*External, error) {
	return newExternal("open", "unnamed", "sem_t", func() (*semexternal.Sem, error) { return semPOSIX.OpenUnnamed(mem) })
}

// InitUnnamed makes a sem_t at the start of mem, as sem_init does for sharing between
// processes, and opens it. No other process may be using that memory meanwhile.
func InitUnnamed(mem []byte, value int) (*External, error) {
	create := func() (*semexternal.Sem, error) { return semPOSIX.InitUnnamed(mem, value) }
	return newExternal("init", "unnamed", "sem_t", create, semexternal.CheckValue(value))
}

// OpenSysV opens one semaphore of the System V set that has the given key.
// Once that set has been removed, calls give [ErrRemoved].
func OpenSysV(key uint32, index int) (*External, error) {
	name := fmt.Sprintf("%d of key %#08x", index, key)
	return newExternal("open", "sysv", name, func() (*semexternal.Sem, error) { return semSysV.Open(key, index) })
}

// SysVKey returns the key that ftok gives for an existing file and an ID.
func SysVKey(path string, id byte) (uint32, error) {
	if semUnsupported != nil {
		return 0, sembase.PathError("semaphore key", path, semUnsupported)
	}
	key, err := semSysV.Key(path, id)
	return key, sembase.PathError("semaphore key", path, err)
}

// Wait takes one from the count, blocking until it can or until ctx is done,
// when it returns ctx.Err(). An error means that nothing was taken.
// On Linux it keeps its place among other programs' waiters, except on a POSIX semaphore through a
// C library other than glibc. There, and on other systems, cancellation and Close may take 25 ms
// to reach it, or about 40 ms on Windows.
func (e *External) Wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	taken, err := e.impl.Wait(ctx)
	if !taken && err == nil {
		return ctx.Err()
	}
	return sembase.PathError("semaphore wait", e.name, err)
}

// TryWait takes one from the count unless it is zero, and reports whether it did.
func (e *External) TryWait() (bool, error) {
	taken, err := e.impl.TryWait()
	return taken, sembase.PathError("semaphore trywait", e.name, err)
}

// Post adds one to the count and lets one waiter go on.
// At the system's own maximum it returns [ErrOverflow].
func (e *External) Post() error { return sembase.PathError("semaphore post", e.name, e.impl.Post()) }

// Value returns the count, which may have changed by the time it is read.
// Where the system cannot tell, the error matches [errors.ErrUnsupported].
func (e *External) Value() (int, error) {
	n, err := e.impl.Value()
	return n, sembase.PathError("semaphore value", e.name, err)
}

// Close ends this use of the semaphore and leaves it in place for others. Calls through e,
// waiting ones included, then return [fs.ErrClosed]. Once Close returns, e touches no memory
// of the caller's.
func (e *External) Close() error { return sembase.PathError("semaphore close", e.name, e.impl.Close()) }

// newExternal calls open, unless the port refuses the kind or an argument is bad.
// On some ports a call for the wrong kind would kill the process.
func newExternal(op, kind, name string, open func() (*semexternal.Sem, error), argumentErrs ...error) (*External, error) {
	for _, refusal := range externalRefusals() {
		if refusal.kind == kind && strings.Contains(" "+refusal.targets+" ", " "+runtime.GOOS+"/"+runtime.GOARCH+" ") {
			return nil, sembase.PathError("semaphore "+op, name, fmt.Errorf("%w: %s", errors.ErrUnsupported, refusal.why))
		}
	}
	e := &External{name: name}
	err := errors.Join(argumentErrs...)
	if err == nil {
		err = semUnsupported
	}
	if err == nil {
		e.impl, err = open()
	}
	if err != nil {
		return nil, sembase.PathError("semaphore "+op, name, err)
	}
	return e, nil
}
