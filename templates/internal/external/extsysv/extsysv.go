//go:build unix

// Package extsysv reaches other programs' System V semaphores.
package extsysv

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/external"
	"github.com/semaconf/semaconf/templates/internal/sys"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
)

// Route implements [external.SysV].
type Route struct{ Calls sysvsem.Calls }

func (r Route) Open(key uint32, index int) (*external.Sem, error) {
	if key == 0 || runtime.GOOS == "aix" && key == math.MaxUint32 {
		return nil, fmt.Errorf("%w: that key is IPC_PRIVATE, which names no set", fs.ErrInvalid)
	}
	id, errno := r.Calls.Get(int32(key), 0, 0)
	if errno != 0 {
		return nil, sys.Error("semget", errno)
	}
	sem := &object{sysvsem.Sem{Calls: r.Calls, ID: id, Num: uint16(index)}}
	if _, err := sem.Count(); errors.Is(err, syscall.EINVAL) || int(sem.Num) != index {
		return nil, fmt.Errorf("%w: the set has no semaphore %d", fs.ErrInvalid, index)
	} else if err != nil {
		return nil, err
	}
	return &external.Sem{Object: sem, Polls: !sysvsem.HasTimedWait(), Interruptible: true, IsGone: sysvsem.IsGone}, nil
}

type object struct{ sysvsem.Sem }

// Raise checks the count first where the system does not. Other programs take no
// lock, so posts that race at the very limit can still pass it.
func (o *object) Raise() error {
	if !sysvsem.StopsAtMax() {
		if n, _ := o.Count(); n >= math.MaxInt16 { // If the call fails, so will the next.
			return base.ErrOverflow
		}
	}
	return o.Sem.Raise()
}

// Key is ftok.
func (r Route) Key(path string, id byte) (uint32, error) {
	switch runtime.GOOS {
	case "android", "darwin", "dragonfly", "freebsd", "ios", "linux", "netbsd", "openbsd": // The C libraries of these all agree.
		info, err := os.Stat(path)
		if err != nil {
			return 0, base.WithoutPath(err)
		}
		stat := info.Sys().(*syscall.Stat_t)
		return uint32(id)<<24 | uint32(stat.Dev&0xff)<<16 | uint32(stat.Ino&0xffff), nil //nolint:unconvert // The fields' types differ by port.
	}
	library, ok := r.Calls.(interface {
		Ftok(path *byte, id byte) (int32, syscall.Errno)
	})
	if !ok {
		return external.NoSysV{}.Key(path, id)
	}
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return 0, err
	}
	key, errno := library.Ftok(name, id)
	return uint32(key), sys.Error("ftok", errno)
}
