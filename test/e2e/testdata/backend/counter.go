//go:build linux

// Package counter is the example of a back end in docs/architecture.md.
// Each semaphore is a file whose length is the count.
package counter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys"
)

// MaxValue is the highest count.
const MaxValue = set.MaxValue

// Backend implements [set.Backend].
type Backend struct{}

func (Backend) Traits() set.Traits {
	return set.Traits{ABI: "counter", MaxValue: MaxValue, StopsAtMax: true, Home: "/dev/shm", IsGone: isGone}
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) }

func nameOf(f *file.File, i int) string { return fmt.Sprintf("/dev/shm/counter-%x-%d", f.Token, i) }

func (b Backend) Create(s *set.Set) error {
	for i := range s.Sems {
		if err := os.WriteFile(nameOf(s.File, i), make([]byte, s.Config.ValueAt(i)), s.Config.Mode); err != nil {
			return errors.Join(file.Sys.Explain(err), b.Destroy(s.File, true))
		}
	}
	return b.Open(s)
}

func (Backend) Open(s *set.Set) error {
	for i := range s.Sems {
		s.Sems[i].Handle = &handle{name: nameOf(s.File, i)}
	}
	return nil
}

func (Backend) Find(f *file.File, i int) error {
	_, err := os.Stat(nameOf(f, i))
	if isGone(err) {
		return set.Noun.Gone()
	}
	return err
}

func (Backend) Destroy(f *file.File, _ bool) error {
	for i := 0; i < int(f.Len); i++ {
		if err := os.Remove(nameOf(f, i)); err != nil && !isGone(err) {
			return err
		}
	}
	return nil
}

type handle struct {
	name string
	mu   sync.Mutex // Each goroutine that blocked in flock would hold a thread.
}

// change gives the count to fn, and stores what that returns.
func (h *handle) change(fn func(int) int) (before int, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f, err := os.OpenFile(h.name, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if errno := sys.RetryEINTR(func() syscall.Errno {
		errno, _ := syscall.Flock(int(f.Fd()), syscall.LOCK_EX).(syscall.Errno)
		return errno
	}); errno != 0 {
		return 0, errno
	}
	defer syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return int(info.Size()), f.Truncate(int64(fn(int(info.Size()))))
}

func (h *handle) Take() (bool, error) {
	n, err := h.change(func(n int) int { return max(n-1, 0) })
	return n > 0, err
}

func (h *handle) Raise() error {
	n, err := h.change(func(n int) int { return min(n+1, MaxValue) })
	if n == MaxValue {
		return base.ErrOverflow
	}
	return err
}

func (h *handle) Zero() error {
	_, err := h.change(func(int) int { return 0 })
	return err
}

func (h *handle) TakeWithin(context.Context, time.Duration) (bool, error) { return h.Take() }

func (h *handle) Count() (int, error)     { return h.change(func(n int) int { return n }) }
func (h *handle) Identity() base.Identity { return base.Identity{Name: h.name} }
func (h *handle) Close()                  {}
