//go:build linux && sema_faults

package faults

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	semset "github.com/semaconf/semaconf/templates/internal/set"
)

func init() { sematest.RunRole() }

// inside returns what the API's Set wraps, for the facts that the API does not give.
func inside(set *sema.Set) *semset.Set {
	wrapped := reflect.ValueOf(set).Elem().FieldByName("owner").Elem().Field(0).Elem()
	if wrapped.Type() != reflect.TypeFor[*semset.Set]() {
		panic("a Set wraps a " + wrapped.Type().String())
	}
	return (*semset.Set)(wrapped.UnsafePointer())
}

// newSetRole registers a role that starts with the set open, once the
// parent has heard so.
func newSetRole(name string, role func(set *sema.Set, path string, n int) error) string {
	return sematest.NewRole(name, func(path string, n int) error {
		set, err := sema.Open(path)
		if err != nil {
			return err
		}
		fmt.Println("ready")
		return role(set, path, n)
	})
}

// newTestSet makes a set that is removed when the test ends.
func newTestSet(t testing.TB, c sema.Config) (*sema.Set, string) {
	t.Helper()
	path := filepath.Join(sematest.TempDir(t), "set")
	set, err := sema.Create(path, c)
	sematest.Must(t, err)
	t.Cleanup(func() {
		_ = sema.Remove(path) // The test may have removed and closed the set itself.
		_ = set.Close()
	})
	return set, path
}

// drain takes every count, which works even where Value does not.
func drain(t *testing.T, s *sema.Semaphore) int {
	t.Helper()
	for n := 0; ; n++ {
		taken, err := s.TryWait()
		sematest.Must(t, err)
		if !taken {
			return n
		}
	}
}

// startWaiters starts n calls to Wait and checks that they block.
func startWaiters(ctx context.Context, t *testing.T, s *sema.Semaphore, n int) <-chan error {
	t.Helper()
	done := make(chan error, n)
	for i := 0; i < n; i++ {
		go func() { done <- s.Wait(ctx) }()
	}
	select {
	case err := <-done:
		t.Fatalf("Wait at zero returned %v", err)
	case <-time.After(sematest.Brief):
	}
	return done
}

// callsOn returns every method's error.
func callsOn(s *sema.Semaphore) map[string]error {
	_, tryErr := s.TryWait()
	_, valueErr := s.Value()
	return map[string]error{"Wait": s.Wait(context.Background()), "TryWait": tryErr, "Post": s.Post(), "Reset": s.Reset(), "Value": valueErr}
}

var awaitRemoval = newSetRole("await-removal", func(set *sema.Set, _ string, _ int) error {
	err := set.At(0).Wait(context.Background())
	fmt.Println(err)
	if !errors.Is(err, sema.ErrRemoved) {
		return fmt.Errorf("got error %w from Wait, want ErrRemoved", err)
	}
	return nil
})

// newTestPool makes a pool that is removed when the test ends.
func newTestPool(t *testing.T, size int) (*sema.Pool, string) {
	t.Helper()
	path := filepath.Join(sematest.TempDir(t), "pool")
	pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{Size: size})
	sematest.Must(t, err)
	t.Cleanup(func() {
		_ = pool.Close() // The test may have closed and removed the pool itself.
		sematest.Eventually(t, "the pool's removal", func() bool { return !errors.Is(sema.RemovePool(path), sema.ErrBusy) })
	})
	return pool, path
}

func take(t *testing.T, pool *sema.Pool) *sema.Permit {
	t.Helper()
	permit, err := pool.TryAcquire()
	sematest.Must(t, err)
	return permit
}

func wantBusy(t *testing.T, what string, pool *sema.Pool) {
	t.Helper()
	_, err := pool.TryAcquire()
	sematest.WantErr(t, "TryAcquire "+what, err, sema.ErrBusy)
}

func wantStatus(t *testing.T, pool *sema.Pool, want sema.PoolStatus) {
	t.Helper()
	sematest.Eventually(t, fmt.Sprintf("the status %+v", want), func() bool {
		got, err := pool.Status()
		sematest.Must(t, err)
		return got == want
	})
}

// A watchedContext notes the first call of Done, which Acquire makes once it has joined the queue.
type watchedContext struct {
	context.Context
	isAwaited atomic.Bool
}

func (c *watchedContext) Done() <-chan struct{} {
	c.isAwaited.Store(true)
	return c.Context.Done()
}

// startAcquire asks for a permit in a goroutine, and returns once that has joined the queue.
func startAcquire(ctx context.Context, t *testing.T, pool *sema.Pool, then func(*sema.Permit) error) <-chan error {
	t.Helper()
	return startAcquireN(ctx, t, pool, 1, then)
}

func startAcquireN(ctx context.Context, t *testing.T, pool *sema.Pool, n int, then func(*sema.Permit) error) <-chan error {
	t.Helper()
	done, watched := make(chan error, 1), &watchedContext{Context: ctx}
	go func() {
		permit, err := pool.AcquireN(watched, n)
		if err == nil {
			err = then(permit)
		}
		done <- err
	}()
	sematest.Eventually(t, "a place in the queue", watched.isAwaited.Load)
	return done
}

// The holder acquires a permit and prints its index. It releases it on a line of input.
var holderRole = sematest.NewRole("holder", func(path string, _ int) error {
	pool, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	permit, err := pool.Acquire(context.Background())
	if err != nil {
		return err
	}
	fmt.Println(permit.Index())
	bufio.NewScanner(os.Stdin).Scan()
	return permit.Release()
})

var setWords = regexp.MustCompile(`(?i)semaphore|\bsets?\b|\bCreate\b`)

// wantPoolError requires an error of the given kind whose cause does not mistake a pool for a set.
func wantPoolError(t *testing.T, what string, err, want error) {
	t.Helper()
	var failure *fs.PathError
	if !errors.Is(err, want) || !errors.As(err, &failure) {
		t.Fatalf("%s: got error %v, want %v and the path", what, err, want)
	}
	text := strings.ReplaceAll(err.Error(), failure.Path, "PATH")
	if !strings.Contains(text, "pool") || setWords.MatchString(text) {
		t.Errorf("%s: %q should speak of pools alone", what, text)
	}
}

func takeN(t *testing.T, pool *sema.Pool, n int) *sema.Permit {
	t.Helper()
	permit, err := pool.TryAcquireN(n)
	sematest.Must(t, err)
	return permit
}

// wantTooMany requires an error that gives the request's weight and the pool's size.
func wantTooMany(t *testing.T, err error, n, size int) {
	t.Helper()
	var failure *fs.PathError
	if !errors.Is(err, sema.ErrExhausted) || !errors.As(err, &failure) {
		t.Fatalf("%d of %d permits: got error %v, want ErrExhausted and the path", n, size, err)
	}
	if cause := failure.Err.Error(); !strings.Contains(cause, fmt.Sprint(n)) || !strings.Contains(cause, fmt.Sprint(size)) {
		t.Errorf("%q does not give both %d and %d", cause, n, size)
	}
}

// A poolMemory is a pool's file, as docs/formats.md gives it.
type poolMemory struct {
	_                                         [128]byte
	size, largest, hint, tickets, entriesUsed atomic.Uint32
	_                                         [128 - 5*4]byte
	entries                                   [poolEntries]entry
}

const (
	poolEntries = 4096
	entryLease  = 700 * time.Millisecond
)

type entry struct {
	_       uint32
	renewed atomic.Uint32
}

func (s *entry) isRenewed() bool {
	age := time.Duration(int32(uint32(time.Now().UnixMilli())-s.renewed.Load())) * time.Millisecond
	return age.Abs() < entryLease
}

// mapPool maps a pool's file for good. It opens the file as a pool does, because
// a plain close would drop this process's permits where locks belong to the process.
func mapPool(path string) (*poolMemory, error) {
	f, err := file.Read("pool", path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	mem, err := file.Sys.Map(f.FD, int(unsafe.Sizeof(poolMemory{})))
	return (*poolMemory)(unsafe.Pointer(unsafe.SliceData(mem))), err
}

func mustMapPool(t *testing.T, path string) *poolMemory {
	t.Helper()
	mem, err := mapPool(path)
	sematest.Must(t, err)
	return mem
}
