//go:build (amd64 || arm64) && !sema_protocol

package futex_test

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/futex"
	"github.com/semaconf/semaconf/templates/internal/harness"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests go through the API, which here selects this back end, since its wrappers are part of what they check.

func newAPISet(t *testing.T, c sema.Config) (*sema.Set, string) {
	path := filepath.Join(t.TempDir(), "set")
	set, err := sema.Create(path, c)
	sematest.Must(t, err)
	t.Cleanup(func() { sematest.Must(t, set.Close()) })
	return set, path
}

// Every wake-up call changes the futex word, so one that stays put shows none.
func TestUncontendedMakesNoCallOrAllocation(t *testing.T) {
	set, path := newAPISet(t, sema.Config{})
	dead := sematest.StartChild(t, futex.WaitOnce, path, 0)
	dead.Line()
	time.Sleep(sematest.Brief)
	dead.Kill()
	s := set.At(0)
	sematest.Must(t, s.Post()) // This post makes the one system call that a dead waiter costs.

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	mem, unmap, err := harness.MapFile(path)
	sematest.Must(t, err)
	defer unmap()
	signal := (*atomic.Uint32)(unsafe.Pointer(&mem[s.Identity().Offset+4])) // It follows the count.
	before := signal.Load()
	allocs := testing.AllocsPerRun(1000, func() {
		if s.Wait(ctx) != nil || s.Post() != nil {
			t.Error("Wait or Post failed")
		}
	})
	if after := signal.Load(); allocs != 0 || after != before {
		t.Errorf("%v allocations, and the futex word went from %d to %d", allocs, before, after)
	}
}
