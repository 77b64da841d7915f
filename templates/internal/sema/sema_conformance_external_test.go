package sema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	semexternal "github.com/semaconf/semaconf/templates/internal/external"
	semharness "github.com/semaconf/semaconf/templates/internal/harness"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	semwait "github.com/semaconf/semaconf/templates/internal/wait"
)

// What an External promises, as far as Go alone can show it.

func semWantFromEveryCall(t *testing.T, e *External, want error) {
	t.Helper()
	sematest.WantErr(t, "Wait", e.Wait(sematest.Context(t)), want)
	sematest.WantErr(t, "Post", e.Post(), want)
	_, err := e.TryWait()
	sematest.WantErr(t, "TryWait", err, want)
	_, err = e.Value()
	sematest.WantErr(t, "Value", err, want)
}

func TestSemaExternalCounts(t *testing.T) {
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		e, other := p.mustCreate(t, 2), p.mustOpen(t)
		sematest.Must(t, errors.Join(e.Wait(sematest.Context(t)), e.Post(), e.Post(), e.Close()))
		semWantCount(t, other, 3)
	})
}

func TestSemaExternalWakesSleeper(t *testing.T) {
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		e := p.mustCreate(t, 0)
		semWantWakeUp(t, p.mustOpen(t), func() { sematest.Must(t, e.Post()) })
		semWantCount(t, e, 0)
	})
}

func TestSemaExternalCancelLosesNoCount(t *testing.T) {
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		e := p.mustCreate(t, 0)
		for round := 0; round < 30; round++ {
			ctx, cancel := context.WithCancel(sematest.Context(t))
			done := make(chan error)
			go func() { done <- e.Wait(ctx) }()
			time.Sleep(time.Duration(round) * 20 * time.Microsecond)
			cancel()
			sematest.Must(t, e.Post())
			left := 0
			if err := <-done; err != nil {
				sematest.WantErr(t, "Wait", err, context.Canceled)
				left = 1
			}
			semWantCount(t, e, left)
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
		defer cancel()
		sematest.WantErr(t, "Wait at zero", e.Wait(ctx), context.DeadlineExceeded)
	})
}

func TestSemaExternalCrowd(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // The runtime's own threads grow with GOMAXPROCS.
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		const spare = 40
		e, ctx, threads := p.mustCreate(t, 0), sematest.Context(t), pprof.Lookup("threadcreate")
		waiters, before, done := cap(semwait.Threads)+3*spare, threads.Count(), make(chan error)
		for i := 0; i < waiters; i++ {
			go func(e *External) { done <- e.Wait(ctx) }(p.mustOpen(t))
		}
		time.Sleep(4 * sematest.Brief)
		if made := threads.Count() - before; made > cap(semwait.Threads)+spare {
			t.Errorf("%d waiters made %d threads, and the thread limit is %d", waiters, made, cap(semwait.Threads))
		}
		for i := 0; i < waiters; i++ {
			sematest.Must(t, e.Post())
		}
		for i := 0; i < waiters; i++ {
			sematest.Must(t, <-done)
		}
		semWantCount(t, e, 0)
	})
}

func TestSemaExternalOverflow(t *testing.T) {
	forSemKinds(t, semAllKinds, func(t *testing.T, kind string, p *semPlace) {
		if !semRunsOn("linux windows") && kind != "sysv" {
			t.Skip("the highest count of this system's POSIX semaphores is not known")
		}
		e := p.mustCreate(t, p.max-1)
		sematest.Must(t, e.Post())
		sematest.WantErr(t, "Post at the limit", e.Post(), ErrOverflow)
		sematest.Must(t, errors.Join(e.Wait(sematest.Context(t)), e.Post()))
		sematest.WantErr(t, "Post at the limit again", e.Post(), ErrOverflow)
	})
}

func TestSemaExternalCloseUnderWaiters(t *testing.T) {
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		e, ctx := p.mustCreate(t, 0), sematest.Context(t)
		wait := func() error { return e.Wait(ctx) }
		sleeping, queued := semWantBlocked(t, wait), semWantBlocked(t, wait)
		sematest.Must(t, e.Close())
		p.unmap() // From here on, a touch of the memory would crash.
		sematest.WantErr(t, "the sleeping Wait", <-sleeping, fs.ErrClosed)
		sematest.WantErr(t, "the queued Wait", <-queued, fs.ErrClosed)
		semWantFromEveryCall(t, e, fs.ErrClosed)
		sematest.WantErr(t, "second Close", e.Close(), fs.ErrClosed)
	})
}

func TestSemaExternalNames(t *testing.T) {
	forSemKinds(t, "named", func(t *testing.T, _ string, p *semPlace) {
		_, err := p.open()
		sematest.WantErr(t, "OpenNamed before CreateNamed", err, fs.ErrNotExist)
		e, other := p.mustCreate(t, 1), p.mustOpen(t)
		_, err = p.create(5)
		sematest.WantErr(t, "second CreateNamed", err, fs.ErrExist)
		if runtime.GOOS == "windows" {
			sematest.WantErr(t, "RemoveNamed", RemoveNamed(p.name), errors.ErrUnsupported)
		} else {
			sematest.Must(t, RemoveNamed(p.name))
			sematest.WantErr(t, "second RemoveNamed", RemoveNamed(p.name), fs.ErrNotExist)
			semWantCount(t, p.mustCreate(t, 7), 7)
		}
		sematest.Must(t, e.Post())
		semWantCount(t, other, 2)
	})
}

func TestSemaExternalBadArguments(t *testing.T) {
	forSemKinds(t, "named", func(t *testing.T, _ string, p *semPlace) {
		names := []string{"", "/", p.name + "\x00x"}
		if runtime.GOOS != "windows" {
			names = append(names, p.name+strings.Repeat("x", 300))
		}
		if !semRunsOn("darwin ios windows") {
			names = append(names, p.name+"/x", "/.."+p.name, p.name+"/")
		}
		for _, name := range names {
			_, err := CreateNamed(name, 0, 0)
			sematest.WantErr(t, "CreateNamed "+name, err, fs.ErrInvalid)
			_, err = OpenNamed(name)
			sematest.WantErr(t, "OpenNamed "+name, err, fs.ErrInvalid)
			if runtime.GOOS != "windows" {
				sematest.WantErr(t, "RemoveNamed "+name, RemoveNamed(name), fs.ErrInvalid)
			}
		}
		_, err := CreateNamed(p.name, 0, fs.ModeDir|0o600)
		sematest.WantErr(t, "a folder's mode", err, fs.ErrInvalid)
	})
	forSemKinds(t, "unnamed named", func(t *testing.T, _ string, p *semPlace) {
		for _, value := range []int{-1, p.max + 1} {
			_, err := p.create(value)
			sematest.WantErr(t, "a count out of range", err, fs.ErrInvalid)
		}
	})
}

func TestSemaExternalRefusesMemory(t *testing.T) {
	forSemKinds(t, "unnamed", func(t *testing.T, _ string, p *semPlace) {
		p.mustCreate(t, 1)
		before := append([]byte{}, p.mem...)
		for what, mem := range map[string][]byte{"nil": nil, "short": p.mem[:3], "misaligned": p.mem[2:]} {
			_, err := OpenUnnamed(mem)
			sematest.WantErr(t, "OpenUnnamed of "+what+" memory", err, ErrMismatch)
			_, err = InitUnnamed(mem, 5)
			sematest.WantErr(t, "InitUnnamed of "+what+" memory", err, ErrMismatch)
		}
		if !bytes.Equal(p.mem, before) {
			t.Error("the memory was changed")
		}
	})
}

// The three kinds of External behind one face, so that each test covers them all.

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
	// On the other systems, the route depends on the port, on --interop and on cgo.
	_, hasNoRoute := any(semPOSIX).(semexternal.NoPOSIX)
	return !hasNoRoute || semRunsOn("aix darwin illumos ios openbsd solaris")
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
		mem, unmap, err := semharness.MapFile(p.name)
		sematest.Must(t, err)
		p.mem = mem
		p.create = func(value int) (*External, error) { return InitUnnamed(p.mem, value) }
		p.open = func() (*External, error) { return OpenUnnamed(p.mem) }
		p.unmap = func() { unmap(); p.unmap = func() {} }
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
	path := filepath.Join(sematest.TempDir(t), "memory")
	sematest.Must(t, os.WriteFile(path, make([]byte, semZeroFileSize), 0o600))
	return path
}

func (p *semPlace) mustCreate(t *testing.T, value int) *External {
	t.Helper()
	e, err := p.create(value)
	sematest.Must(t, err)
	t.Cleanup(func() { _ = e.Close() }) // The test may have closed it.
	return e
}

func (p *semPlace) mustOpen(t *testing.T) *External {
	t.Helper()
	e, err := p.open()
	sematest.Must(t, err)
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
			sematest.WantErr(t, "open", err, errors.ErrUnsupported)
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
	case <-time.After(sematest.Brief):
	}
	return done
}

// semWantWakeUp requires post to end a sleep that is too long to end by itself.
// Wait would not show that, because it looks at the count now and then.
func semWantWakeUp(t *testing.T, e *External, post func()) {
	t.Helper()
	ctx := sematest.Context(t)
	done := semWantBlocked(t, func() (err error) {
		if e.impl.Polls {
			return e.Wait(ctx)
		}
		for taken := false; !taken && err == nil; {
			taken, err = e.impl.Sleep(ctx, 2*sematest.Ample)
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
