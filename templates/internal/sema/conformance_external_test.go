//go:build sema && sema_interop

package sema

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"
)

// What an External promises, as far as Go alone can show it.

func semWantFromEveryCall(t *testing.T, e *External, want error) {
	t.Helper()
	semWantErr(t, "Wait", e.Wait(semContext(t)), want)
	semWantErr(t, "Post", e.Post(), want)
	_, err := e.TryWait()
	semWantErr(t, "TryWait", err, want)
	_, err = e.Value()
	semWantErr(t, "Value", err, want)
}

func TestSemaExternalCounts(t *testing.T) {
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		e, other := p.mustCreate(t, 2), p.mustOpen(t)
		semMust(t, errors.Join(e.Wait(semContext(t)), e.Post(), e.Post(), e.Close()))
		semWantCount(t, other, 3)
	})
}

func TestSemaExternalWakesSleeper(t *testing.T) {
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		e := p.mustCreate(t, 0)
		semWantWakeUp(t, p.mustOpen(t), func() { semMust(t, e.Post()) })
		semWantCount(t, e, 0)
	})
}

func TestSemaExternalCancelLosesNoCount(t *testing.T) {
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		e := p.mustCreate(t, 0)
		for round := 0; round < 30; round++ {
			ctx, cancel := context.WithCancel(semContext(t))
			done := make(chan error)
			go func() { done <- e.Wait(ctx) }()
			time.Sleep(time.Duration(round) * 20 * time.Microsecond)
			cancel()
			semMust(t, e.Post())
			left := 0
			if err := <-done; err != nil {
				semWantErr(t, "Wait", err, context.Canceled)
				left = 1
			}
			semWantCount(t, e, left)
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
		defer cancel()
		semWantErr(t, "Wait at zero", e.Wait(ctx), context.DeadlineExceeded)
	})
}

func TestSemaExternalCrowd(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // The runtime's own threads grow with GOMAXPROCS.
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		const spare = 40
		e, ctx, threads := p.mustCreate(t, 0), semContext(t), pprof.Lookup("threadcreate")
		waiters, before, done := cap(semThreads)+3*spare, threads.Count(), make(chan error)
		for i := 0; i < waiters; i++ {
			go func(e *External) { done <- e.Wait(ctx) }(p.mustOpen(t))
		}
		time.Sleep(4 * semBrief)
		if made := threads.Count() - before; made > cap(semThreads)+spare {
			t.Errorf("%d waiters made %d threads, and the ration is %d", waiters, made, cap(semThreads))
		}
		for i := 0; i < waiters; i++ {
			semMust(t, e.Post())
		}
		for i := 0; i < waiters; i++ {
			semMust(t, <-done)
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
		semMust(t, e.Post())
		semWantErr(t, "Post at the limit", e.Post(), ErrOverflow)
		semMust(t, errors.Join(e.Wait(semContext(t)), e.Post()))
		semWantErr(t, "Post at the limit again", e.Post(), ErrOverflow)
	})
}

func TestSemaExternalCloseUnderWaiters(t *testing.T) {
	forSemKinds(t, semAllKinds, func(t *testing.T, _ string, p *semPlace) {
		e, ctx := p.mustCreate(t, 0), semContext(t)
		wait := func() error { return e.Wait(ctx) }
		sleeping, queued := semWantBlocked(t, wait), semWantBlocked(t, wait)
		semMust(t, e.Close())
		p.unmap() // From here on, a touch of the memory would crash.
		semWantErr(t, "the sleeping Wait", <-sleeping, fs.ErrClosed)
		semWantErr(t, "the queued Wait", <-queued, fs.ErrClosed)
		semWantFromEveryCall(t, e, fs.ErrClosed)
		semWantErr(t, "second Close", e.Close(), fs.ErrClosed)
	})
}

func TestSemaExternalNames(t *testing.T) {
	forSemKinds(t, "named", func(t *testing.T, _ string, p *semPlace) {
		_, err := p.open()
		semWantErr(t, "OpenNamed before CreateNamed", err, fs.ErrNotExist)
		e, other := p.mustCreate(t, 1), p.mustOpen(t)
		_, err = p.create(5)
		semWantErr(t, "second CreateNamed", err, fs.ErrExist)
		if runtime.GOOS == "windows" {
			semWantErr(t, "RemoveNamed", RemoveNamed(p.name), errors.ErrUnsupported)
		} else {
			semMust(t, RemoveNamed(p.name))
			semWantErr(t, "second RemoveNamed", RemoveNamed(p.name), fs.ErrNotExist)
			semWantCount(t, p.mustCreate(t, 7), 7)
		}
		semMust(t, e.Post())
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
			semWantErr(t, "CreateNamed "+name, err, fs.ErrInvalid)
			_, err = OpenNamed(name)
			semWantErr(t, "OpenNamed "+name, err, fs.ErrInvalid)
			if runtime.GOOS != "windows" {
				semWantErr(t, "RemoveNamed "+name, RemoveNamed(name), fs.ErrInvalid)
			}
		}
		_, err := CreateNamed(p.name, 0, fs.ModeDir|0o600)
		semWantErr(t, "a folder's mode", err, fs.ErrInvalid)
	})
	forSemKinds(t, "unnamed named", func(t *testing.T, _ string, p *semPlace) {
		for _, value := range []int{-1, p.max + 1} {
			_, err := p.create(value)
			semWantErr(t, "a count out of range", err, fs.ErrInvalid)
		}
	})
}

func TestSemaExternalRefusesMemory(t *testing.T) {
	forSemKinds(t, "unnamed", func(t *testing.T, _ string, p *semPlace) {
		p.mustCreate(t, 1)
		before := append([]byte{}, p.mem...)
		for what, mem := range map[string][]byte{"nil": nil, "short": p.mem[:3], "misaligned": p.mem[2:]} {
			_, err := OpenUnnamed(mem)
			semWantErr(t, "OpenUnnamed of "+what+" memory", err, ErrMismatch)
			_, err = InitUnnamed(mem, 5)
			semWantErr(t, "InitUnnamed of "+what+" memory", err, ErrMismatch)
		}
		if !bytes.Equal(p.mem, before) {
			t.Error("the memory was changed")
		}
	})
}
