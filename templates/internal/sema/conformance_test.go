//go:build sema

package sema

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// The tests in this part of the suite need only one process.

func TestSemaCounts(t *testing.T) {
	set, path := newSemTestSet(t, Config{Len: 3, Value: 2})
	other, err := Open(path)
	semMust(t, err)
	defer func() { semMust(t, other.Close()) }()
	if other.Len() != 3 {
		t.Fatalf("Len() = %d, want 3", other.Len())
	}
	semMust(t, set.At(0).Post())
	semMust(t, set.At(1).Reset())
	semMust(t, set.At(2).Wait(semContext(t)))
	for i, want := range []int{3, 0, 1} {
		if got, err := other.At(i).Value(); !errors.Is(err, errors.ErrUnsupported) && (err != nil || got != want) {
			t.Errorf("At(%d).Value() = %d, %v, want %d", i, got, err, want)
		}
		if got := semDrain(t, other.At(i)); got != want {
			t.Errorf("took %d from At(%d), want %d", got, i, want)
		}
	}
	if a, b := set.At(0).Identity(), set.At(1).Identity(); a == b || a != other.At(0).Identity() {
		t.Errorf("identities %v and %v, and %v for the first again", a, b, other.At(0).Identity())
	}
}

func TestSemaLifetime(t *testing.T) {
	dir := semTempDir(t)
	path := filepath.Join(dir, "set")
	_, err := Open(path)
	semWantErr(t, "Open before Create", err, fs.ErrNotExist)
	semWantErr(t, "Remove before Create", Remove(path), fs.ErrNotExist)
	_, err = OpenOrCreate(filepath.Join(dir, "missing", "set"), Config{})
	semWantErr(t, "OpenOrCreate in a missing folder", err, fs.ErrNotExist)

	first, err := OpenOrCreate(path, Config{Value: 1})
	semMust(t, err)
	_, err = Create(path, Config{})
	semWantErr(t, "second Create", err, fs.ErrExist)
	_, err = OpenOrCreate(path, Config{Len: 2})
	semWantErr(t, "OpenOrCreate of a longer set", err, ErrMismatch)
	second, err := OpenOrCreate(path, Config{Value: 7})
	semMust(t, err)
	if got := semDrain(t, second.At(0)); got != 1 {
		t.Errorf("OpenOrCreate left a count of %d, want the first caller's 1", got)
	}

	semMust(t, Remove(path))
	_, err = Open(path)
	semWantErr(t, "Open after Remove", err, fs.ErrNotExist)
	fresh, err := Create(path, Config{})
	semMust(t, err)
	semWantErr(t, "Post to the old set", first.At(0).Post(), ErrRemoved)
	semMust(t, Remove(path))
	for _, set := range []*Set{first, second, fresh} {
		semMust(t, set.Close())
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("files left behind: %v", left)
	}
}

func TestSemaBadConfig(t *testing.T) {
	path := filepath.Join(semTempDir(t), "set")
	tooHigh := MaxValue
	tooHigh++ // This wraps round if MaxValue is the highest int.
	for _, c := range []Config{{Len: -1}, {Len: MaxLen + 1}, {Value: -1}, {Value: tooHigh}, {Mode: 0o400}, {Mode: fs.ModeDir | 0o600}} {
		if _, err := Create(path, c); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("Create(%+v): got error %v, want fs.ErrInvalid", c, err)
		}
	}
}

func TestSemaOverflow(t *testing.T) {
	const room, posters = 20, 4
	set, _ := newSemTestSet(t, Config{Value: MaxValue - room})
	s := set.At(0)
	defer func() {
		semMust(t, s.Reset())
		if got := semDrain(t, s); got != 0 {
			t.Errorf("took %d after Reset", got)
		}
	}()
	if _, err := s.Value(); errors.Is(err, errors.ErrUnsupported) {
		return // a system that cannot tell the count cannot be held to MaxValue
	}
	var posted atomic.Int32
	var wg sync.WaitGroup
	for i := 0; i < posters; i++ {
		wg.Add(1)
		go func() {
			defer wg.Done()
			for i := 0; i < room; i++ {
				if err := s.Post(); err == nil {
					posted.Add(1)
				} else {
					semWantErr(t, "Post at the limit", err, ErrOverflow)
				}
			}
		}()
	}
	wg.Wait()
	if n, err := s.Value(); posted.Load() != room || n != MaxValue || err != nil {
		t.Errorf("%d posts succeeded and Value() = %d, %v; want %d and %d", posted.Load(), n, err, room, MaxValue)
	}
}

// semCalls returns every method's error.
func semCalls(s *Semaphore) map[string]error {
	_, tryErr := s.TryWait()
	_, valueErr := s.Value()
	return map[string]error{"Wait": s.Wait(context.Background()), "TryWait": tryErr, "Post": s.Post(), "Reset": s.Reset(), "Value": valueErr}
}

func TestSemaCloseUnderWaiters(t *testing.T) {
	other, path := newSemTestSet(t, Config{})
	set, err := Open(path)
	semMust(t, err)
	ctx := semContext(t)
	closing := startSemWaiters(ctx, t, set.At(0), 3)
	staying := startSemWaiters(ctx, t, other.At(0), 1)
	semMust(t, set.Close())
	for i := 0; i < 3; i++ {
		semWantErr(t, "Wait during Close", <-closing, fs.ErrClosed)
	}
	semMust(t, other.At(0).Post())
	semMust(t, <-staying)
	for name, err := range semCalls(set.At(0)) {
		semWantErr(t, name+" after Close", err, fs.ErrClosed)
	}
	semWantErr(t, "second Close", set.Close(), fs.ErrClosed)
}

func TestSemaCloseRacesWithUse(t *testing.T) {
	_, path := newSemTestSet(t, Config{})
	ctx := semContext(t)
	for round := 0; round < 30; round++ {
		set, err := Open(path)
		semMust(t, err)
		started, done := make(chan bool), make(chan error)
		for i := 0; i < 4; i++ {
			go func(s *Semaphore) {
				var err error
				for started <- true; err == nil; {
					if err = s.Post(); err == nil {
						err = s.Wait(ctx)
					}
				}
				done <- err
			}(set.At(0))
		}
		<-started
		semMust(t, set.Close())
		for i := 0; i < 4; i++ {
			if i > 0 {
				<-started
			}
			semWantErr(t, "use during Close", <-done, fs.ErrClosed)
		}
	}
}

func TestSemaRefusesOtherFiles(t *testing.T) {
	set, path := newSemTestSet(t, Config{Len: 2})
	good, err := os.ReadFile(path)
	semMust(t, err)
	edited := func(edit func(*semHeader)) []byte {
		h := set.impl.file.semHeader
		edit(&h)
		return append(h.encode(), good[semHeaderSize:]...)
	}
	flipped := append([]byte{}, good...)
	flipped[66] ^= 1
	for name, c := range map[string]struct {
		data []byte
		says string
	}{
		"empty":          {nil, "is empty"},
		"foreign":        {bytes.Repeat([]byte("notes\n"), 100), "holds something else"},
		"half a header":  {good[:semHeaderSize/2], "truncated"},
		"one byte short": {good[:len(good)-1], "truncated"},
		"a flipped bit":  {flipped, "damaged"},
		"too long a set": {edited(func(h *semHeader) { h.Len = MaxLen + 1 }), "damaged"},
		"later format":   {edited(func(h *semHeader) { h.Format++ }), "later format version 2"},
		"other back end": {edited(func(h *semHeader) { copy(h.ABI[:], "other") }), `made for "other`},
	} {
		path := filepath.Join(semTempDir(t), "file")
		semMust(t, os.WriteFile(path, c.data, 0o600))
		_, err := Open(path)
		if !errors.Is(err, ErrMismatch) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: Open: got error %v, want ErrMismatch and %q", name, err, c.says)
		}
		_, err = OpenOrCreate(path, Config{})
		semWantErr(t, name+": OpenOrCreate", err, ErrMismatch)
		_, err = Create(path, Config{})
		semWantErr(t, name+": Create", err, fs.ErrExist)
		semWantErr(t, name+": Remove", Remove(path), ErrMismatch)
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, c.data) {
			t.Errorf("%s: the file was changed or removed (%v)", name, err)
		}
	}
}

// Under -race this also shows that the detector knows of the ordering.
func TestSemaOrdersGoroutines(t *testing.T) {
	const goroutines, rounds = 4, 200
	set, _ := newSemTestSet(t, Config{Value: 1})
	ctx, done, total := semContext(t), make(chan error), 0
	for i := 0; i < goroutines; i++ {
		go func(s *Semaphore) {
			var err error
			for i := 0; i < rounds && err == nil; i++ {
				if err = s.Wait(ctx); err == nil {
					total++
					err = s.Post()
				}
			}
			done <- err
		}(set.At(0))
	}
	for i := 0; i < goroutines; i++ {
		semMust(t, <-done)
	}
	if total != goroutines*rounds {
		t.Errorf("total = %d, want %d", total, goroutines*rounds)
	}
}
