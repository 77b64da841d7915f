//go:build linux && sema_faults

package faults

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// Sets and pools keep their files in the same way, so the tests of a file's life
// run on both. They go by the API, /proc and docs/formats.md alone.

// These offsets are from docs/formats.md.
const (
	offsetOfRemoved     = 124
	offsetOfPermitLocks = 16_781_313

	// These are in a futex set's first semaphore.
	offsetOfWaiters = 128 + 2*4
	offsetOfStarved = 128 + 4*4
)

// A mutexHandle is an open set or pool that admits one holder.
type mutexHandle interface {
	io.Closer
	take(ctx context.Context) (giveBack func() error, err error)
}

type setAsMutex struct{ *sema.Set }

func (m setAsMutex) take(ctx context.Context) (func() error, error) {
	return m.At(0).Post, m.At(0).Wait(ctx)
}

type poolAsMutex struct{ *sema.Pool }

func (m poolAsMutex) take(ctx context.Context) (func() error, error) {
	permit, err := m.Acquire(ctx)
	return permit.Release, err
}

// takeAndGiveBack uses m once. No one else may be holding it.
func takeAndGiveBack(m mutexHandle) error {
	ctx, cancel := context.WithTimeout(context.Background(), sematest.Ample)
	defer cancel()
	giveBack, err := m.take(ctx)
	if err != nil {
		return err
	}
	return giveBack()
}

// A mutexKind is the API of sets or of pools.
type mutexKind struct {
	name               string
	open, openOrCreate func(path string) (mutexHandle, error)
	remove             func(path string) error
}

var (
	setsAsMutexes = mutexKind{
		name: "set",
		open: func(path string) (mutexHandle, error) {
			set, err := sema.Open(path)
			return setAsMutex{set}, err
		},
		openOrCreate: func(path string) (mutexHandle, error) {
			set, err := sema.OpenOrCreate(path, sema.Config{Len: 2, Value: 1})
			return setAsMutex{set}, err
		},
		remove: sema.Remove,
	}
	poolsAsMutexes = mutexKind{
		name: "pool",
		open: func(path string) (mutexHandle, error) {
			pool, err := sema.OpenPool(path)
			return poolAsMutex{pool}, err
		},
		openOrCreate: func(path string) (mutexHandle, error) {
			pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
			return poolAsMutex{pool}, err
		},
		remove: sema.RemovePool,
	}
)

// mustOpen opens or creates the file at path, until the test ends.
func (k mutexKind) mustOpen(t *testing.T, path string) mutexHandle {
	t.Helper()
	m, err := k.openOrCreate(path)
	sematest.Must(t, err)
	t.Cleanup(func() { _ = m.Close() }) // The test may have closed it itself.
	return m
}

// forSetsAndPools runs body in isolation for each kind, with a folder from sweptFolder.
func forSetsAndPools(t *testing.T, body func(t *testing.T, k mutexKind, dir string)) {
	t.Parallel()
	for _, k := range []mutexKind{setsAsMutexes, poolsAsMutexes} {
		t.Run(k.name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) { body(t, k, sweptFolder(t)) })
		})
	}
}

// sweptFolder returns a folder whose sets and pools are removed when the test ends.
func sweptFolder(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		paths, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, path := range paths {
			// At most one of these fits. Isolate reports whatever is left.
			_, _ = sema.RemovePool(path), sema.Remove(path)
		}
	})
	return dir
}

// comesTrue reports whether done does so, given time enough for a busy machine.
func comesTrue(done func() bool) bool {
	for giveUp := time.Now().Add(5 * noticeTime); !done(); time.Sleep(sematest.Brief / 4) {
		if time.Now().After(giveUp) {
			return false
		}
	}
	return true
}

// descriptorsOf returns this process's descriptors of the files whose paths start with prefix.
func descriptorsOf(prefix string) (numbers []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, prefix) {
			numbers = append(numbers, filepath.Base(link))
		}
	}
	return numbers
}

// A footprint is what this process holds of some files.
type footprint struct{ Descriptors, Mappings int }

// footprintIn covers the files in dir, and all named semaphores.
func footprintIn(t *testing.T, dir string) footprint {
	const named = "/dev/shm/sem."
	return footprint{len(descriptorsOf(dir)) + len(descriptorsOf(named)), mappingsOf(t, dir) + mappingsOf(t, named)}
}

func wordInFile(t *testing.T, path string, offset int) uint32 {
	return binary.NativeEndian.Uint32([]byte(testenv.Read(t, path))[offset:])
}

// onDoomedThread runs body on a thread that ends with it, so body may change the thread for good.
func onDoomedThread(body func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		body()
	}()
	<-done
}

// wantTimeOut fails unless someone holds m.
func wantTimeOut(t *testing.T, what string, m mutexHandle) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), sematest.Brief)
	defer cancel()
	if _, err := m.take(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%s: got error %v, want a time-out", what, err)
	}
}
