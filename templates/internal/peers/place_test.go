//go:build sema_peer

package peers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/external"
	"github.com/semaconf/semaconf/templates/internal/harness"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// hasKind reports whether this system should have a kind. The build must have a route to all that it does.
func hasKind(kind string) bool { return runtime.GOOS != "windows" || kind == "named" }

// inside returns what the API's External wraps.
func inside(e *sema.External) *external.Sem {
	wrapped := reflect.ValueOf(e).Elem().FieldByName("impl")
	if wrapped.Type() != reflect.TypeFor[*external.Sem]() {
		panic("an External wraps a " + wrapped.Type().String())
	}
	return (*external.Sem)(wrapped.UnsafePointer())
}

// A place is where a semaphore can be made. What is made there is removed when the test ends.
type place struct {
	name   string // a semaphore's name, or a file to map or to take a key from
	create func(value int) (*sema.External, error)
	open   func() (*sema.External, error)
	mem    []byte
}

// newSysVPlace is nil where there are no System V calls.
var newSysVPlace func(t *testing.T) *place

func newPlace(t *testing.T, kind string) *place {
	p := &place{}
	switch kind {
	case "named":
		p.name = fmt.Sprintf("/sema-%x-%x", os.Getpid(), time.Now().UnixNano()&0xffffffffff)
		p.create = func(value int) (*sema.External, error) { return sema.CreateNamed(p.name, value, 0) }
		p.open = func() (*sema.External, error) { return sema.OpenNamed(p.name) }
		t.Cleanup(func() { _ = sema.RemoveNamed(p.name) }) // It may never have been made.
	case "unnamed":
		p.name = newZeroFile(t)
		mem, unmap, err := harness.MapFile(p.name)
		sematest.Must(t, err)
		p.mem = mem
		p.create = func(value int) (*sema.External, error) { return sema.InitUnnamed(p.mem, value) }
		p.open = func() (*sema.External, error) { return sema.OpenUnnamed(p.mem) }
		t.Cleanup(unmap)
	default:
		if newSysVPlace != nil {
			return newSysVPlace(t)
		}
		p.open = func() (*sema.External, error) { return sema.OpenSysV(1, 0) }
	}
	return p
}

const zeroFileSize = 4096

func newZeroFile(t *testing.T) string {
	path := filepath.Join(sematest.TempDir(t), "memory")
	sematest.Must(t, os.WriteFile(path, make([]byte, zeroFileSize), 0o600))
	return path
}

func (p *place) mustCreate(t *testing.T, value int) *sema.External {
	t.Helper()
	e, err := p.create(value)
	sematest.Must(t, err)
	t.Cleanup(func() { _ = e.Close() }) // The test may have closed it.
	return e
}

func (p *place) mustOpen(t *testing.T) *sema.External {
	t.Helper()
	e, err := p.open()
	sematest.Must(t, err)
	t.Cleanup(func() { _ = e.Close() }) // The test may have closed it.
	return e
}

// forKinds runs body for each of the kinds that should work here, and requires the rest to be refused.
func forKinds(t *testing.T, kinds string, body func(t *testing.T, kind string, p *place)) {
	for _, kind := range strings.Fields(kinds) {
		kind := kind
		if hasKind(kind) {
			t.Run(kind, func(t *testing.T) { body(t, kind, newPlace(t, kind)) })
			continue
		}
		t.Run("refused-"+kind, func(t *testing.T) {
			_, err := newPlace(t, kind).open()
			sematest.WantErr(t, "open", err, errors.ErrUnsupported)
			t.Log(err)
		})
	}
}

const allKinds = "unnamed named sysv"

// wantCount takes every count, which works even where Value does not.
func wantCount(t *testing.T, e *sema.External, want int) {
	t.Helper()
	if got, err := e.Value(); !errors.Is(err, errors.ErrUnsupported) && (err != nil || got != want) {
		t.Errorf("Value() = %d, %v, want %d", got, err, want)
	}
	for i := 0; i <= want; i++ {
		if taken, err := e.TryWait(); err != nil || taken != (i < want) {
			t.Fatalf("TryWait() = %v, %v, after taking %d of %d", taken, err, i, want)
		}
	}
}

// wantBlocked runs call in the background, and checks that it blocks.
func wantBlocked(t *testing.T, call func() error) <-chan error {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		t.Fatalf("a wait at zero returned %v", err)
	case <-time.After(sematest.Brief):
	}
	return done
}

// wantWakeUp requires post to end a sleep that is too long to end by itself.
// Wait would not show that, because it looks at the count now and then.
func wantWakeUp(t *testing.T, e *sema.External, post func()) {
	t.Helper()
	ctx := sematest.Context(t)
	done := wantBlocked(t, func() (err error) {
		if inside(e).Polls {
			return e.Wait(ctx)
		}
		for taken := false; !taken && err == nil; {
			taken, err = inside(e).Sleep(ctx, 2*sematest.Ample)
		}
		return err
	})
	post()
	select {
	case err := <-done:
		sematest.Must(t, err)
	case <-ctx.Done():
		t.Fatal("the post woke no one")
	}
}
