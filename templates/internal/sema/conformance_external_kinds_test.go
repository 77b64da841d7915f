//go:build sema && sema_interop

package sema

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The three kinds of External behind one face, so that each test covers them all.

// semExpectsPOSIX is whether this build should have a route to POSIX semaphores.
var semExpectsPOSIX = runtime.GOOS == "linux" && strconv.IntSize == 64 || semRunsOn("aix darwin illumos ios openbsd solaris")

func semRunsOn(systems string) bool { return strings.Contains(" "+systems+" ", " "+runtime.GOOS+" ") }

func semExpectsKind(kind string) bool {
	for _, refusal := range externalRefusals() {
		if refusal.kind == kind && strings.Contains(refusal.targets+" ", runtime.GOOS+"/"+runtime.GOARCH+" ") {
			return false
		}
	}
	switch {
	case runtime.GOOS == "windows":
		return kind == "named"
	case kind == "sysv":
		return newSemSysVPlace != nil
	}
	return semExpectsPOSIX
}

// A semPlace is where a semaphore can be made. What is made there is removed when the test ends.
type semPlace struct {
	name   string // a semaphore's name, or a file to map or to take a key from
	max    int
	create func(value int) (*External, error)
	open   func() (*External, error)
	mem    []byte
	unmap  func()
}

// newSemSysVPlace is nil where there are no System V calls.
var newSemSysVPlace func(t *testing.T) *semPlace

func newSemPlace(t *testing.T, kind string) *semPlace {
	p := &semPlace{max: math.MaxInt32, unmap: func() {}}
	switch kind {
	case "named":
		p.name = fmt.Sprintf("/sema-%x-%x", os.Getpid(), time.Now().UnixNano()&0xffffffffff)
		p.create = func(value int) (*External, error) { return CreateNamed(p.name, value, 0) }
		p.open = func() (*External, error) { return OpenNamed(p.name) }
		t.Cleanup(func() { _ = RemoveNamed(p.name) }) // It may never have been made.
	case "unnamed":
		p.name = newSemZeroFile(t)
		file, err := os.OpenFile(p.name, os.O_RDWR, 0)
		semMust(t, err)
		p.mem, err = mapShared(file, semZeroFileSize)
		semMust(t, errors.Join(err, file.Close()))
		p.create = func(value int) (*External, error) { return InitUnnamed(p.mem, value) }
		p.open = func() (*External, error) { return OpenUnnamed(p.mem) }
		p.unmap = func() { unmapShared(p.mem); p.unmap = func() {} }
		t.Cleanup(func() { p.unmap() })
	default:
		if newSemSysVPlace != nil {
			return newSemSysVPlace(t)
		}
		p.open = func() (*External, error) { return OpenSysV(1, 0) }
	}
	return p
}

const semZeroFileSize = 4096

func newSemZeroFile(t *testing.T) string {
	path := filepath.Join(semTempDir(t), "memory")
	semMust(t, os.WriteFile(path, make([]byte, semZeroFileSize), 0o600))
	return path
}

func (p *semPlace) mustCreate(t *testing.T, value int) *External {
	t.Helper()
	e, err := p.create(value)
	semMust(t, err)
	t.Cleanup(func() { _ = e.Close() }) // The test may have closed it.
	return e
}

func (p *semPlace) mustOpen(t *testing.T) *External {
	t.Helper()
	e, err := p.open()
	semMust(t, err)
	t.Cleanup(func() { _ = e.Close() }) // The test may have closed it.
	return e
}

// forSemKinds runs body for each of the kinds that should work here, and requires the rest to be refused.
func forSemKinds(t *testing.T, kinds string, body func(t *testing.T, kind string, p *semPlace)) {
	for _, kind := range strings.Fields(kinds) {
		kind := kind
		if semExpectsKind(kind) {
			t.Run(kind, func(t *testing.T) { body(t, kind, newSemPlace(t, kind)) })
			continue
		}
		t.Run("refused-"+kind, func(t *testing.T) {
			_, err := newSemPlace(t, kind).open()
			semWantErr(t, "open", err, errors.ErrUnsupported)
			t.Log(err)
		})
	}
}

const semAllKinds = "unnamed named sysv"

// semWantCount takes every count, which works even where Value does not.
func semWantCount(t *testing.T, e *External, want int) {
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

// semWantBlocked runs call in the background, and checks that it blocks.
func semWantBlocked(t *testing.T, call func() error) <-chan error {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		t.Fatalf("a wait at zero returned %v", err)
	case <-time.After(semBrief):
	}
	return done
}

// semWantWakeUp requires post to end a sleep that is too long to end by itself.
// Wait would not show that, because it looks again every 25 ms.
func semWantWakeUp(t *testing.T, e *External, post func()) {
	t.Helper()
	ctx := semContext(t)
	done := semWantBlocked(t, func() (err error) {
		if e.impl.polls {
			return e.Wait(ctx)
		}
		for taken := false; !taken && err == nil; {
			taken, err = e.impl.sleep(ctx, 2*semAmple)
		}
		return err
	})
	post()
	select {
	case err := <-done:
		semMust(t, err)
	case <-ctx.Done():
		t.Fatal("the post woke no one")
	}
}
