//go:build sema_counter

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

// This back end is the smallest that docs/porting.md could lead to.
// Each semaphore is a file whose length is the count.

const (
	backendKind = "counter"
	backendVia  = "file"
)

var backendSleeps = false

func backendABI() string    { return "counter" }
func backendSlotSize() int  { return pollSlotSize() }
func backendStateSize() int { return 0 }

type semHandle struct {
	name string
	mu   sync.Mutex // Each goroutine that blocked in flock would hold a thread.
}

// change gives the count to fn, and stores what that returns.
func (h *semHandle) change(fn func(int) int) (before int, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f, err := os.OpenFile(h.name, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if errno := retryEINTR(func() syscall.Errno { errno, _ := syscall.Flock(int(f.Fd()), syscall.LOCK_EX).(syscall.Errno); return errno }); errno != 0 {
		return 0, errno
	}
	defer syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return int(info.Size()), f.Truncate(int64(fn(int(info.Size()))))
}

func (h *semHandle) take() (bool, error) {
	n, err := h.change(func(n int) int { return max(n-1, 0) })
	return n > 0, err
}

func (h *semHandle) sysPost() error {
	n, err := h.change(func(n int) int { return min(n+1, backendMaxValue) })
	if n == backendMaxValue {
		return ErrOverflow
	}
	return err
}

func (h *semHandle) zero() error {
	_, err := h.change(func(int) int { return 0 })
	return err
}

func (h *semHandle) count() (int, error)                  { return h.change(func(n int) int { return n }) }
func (h *semHandle) sysSleep(time.Duration) (bool, error) { return h.take() }
func (h *semHandle) identity() Identity                   { return Identity{Name: h.name} }

func objectHome() string            { return "/dev/shm" }
func isRemovedErrno(err error) bool { return errors.Is(err, fs.ErrNotExist) }

func counterName(f *semFile, i int) string { return fmt.Sprintf("/dev/shm/counter-%x-%d", f.Token, i) }

func findObject(f *semFile, i int) error {
	_, err := os.Stat(counterName(f, i))
	if isRemovedErrno(err) {
		return semSetNoun.gone()
	}
	return err
}

func createHandles(f *semFile, sems []semState, c Config) error {
	for i := range sems {
		if err := os.WriteFile(counterName(f, i), make([]byte, c.Value), c.Mode); err != nil {
			return explainFileError(err)
		}
	}
	return openHandles(f, sems)
}

func openHandles(f *semFile, sems []semState) error {
	for i := range sems {
		sems[i].name = counterName(f, i)
	}
	return nil
}

func closeHandles([]semState) {}

func destroyObjects(f *semFile, _ bool) error {
	for i := 0; i < int(f.Len); i++ {
		if err := os.Remove(counterName(f, i)); err != nil && !isRemovedErrno(err) {
			return err
		}
	}
	return nil
}
