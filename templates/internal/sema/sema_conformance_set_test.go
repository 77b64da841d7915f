package sema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	semfile "github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	semset "github.com/semaconf/semaconf/templates/internal/set"
)

// The tests in this part of the suite need only one process.

func init() {
	semSetPart = &semSetCalls{
		create: func(t *testing.T) string {
			_, path := newSemTestSet(t, Config{})
			return path
		},
		openOrCreate: func(path string) error {
			_, err := OpenOrCreate(path, Config{})
			return err
		},
		remove: Remove,
	}
}

// semInside returns what the API's Set wraps.
func semInside(set *Set) *semset.Set { return set.owner.Set.(*semset.Set) }

// newSemSetRole registers a role that starts with the set open, once the
// parent has heard so.
func newSemSetRole(name string, role func(set *Set, path string, n int) error) string {
	return sematest.NewRole(name, func(path string, n int) error {
		set, err := Open(path)
		if err != nil {
			return err
		}
		fmt.Println("ready")
		return role(set, path, n)
	})
}

// newSemTestSet makes a set that is removed when the test ends.
func newSemTestSet(t testing.TB, c Config) (*Set, string) {
	t.Helper()
	path := filepath.Join(sematest.TempDir(t), "set")
	set, err := Create(path, c)
	sematest.Must(t, err)
	t.Cleanup(func() {
		_ = Remove(path) // The test may have removed and closed the set itself.
		_ = set.Close()
	})
	return set, path
}

// semDrain takes every count, which works even where Value does not.
func semDrain(t *testing.T, s *Semaphore) int {
	t.Helper()
	for n := 0; ; n++ {
		taken, err := s.TryWait()
		sematest.Must(t, err)
		if !taken {
			return n
		}
	}
}

// startSemWaiters starts n calls to Wait and checks that they block.
func startSemWaiters(ctx context.Context, t *testing.T, s *Semaphore, n int) <-chan error {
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

func TestSemaCounts(t *testing.T) {
	set, path := newSemTestSet(t, Config{Len: 3, Value: 2})
	other, err := Open(path)
	sematest.Must(t, err)
	defer func() { sematest.Must(t, other.Close()) }()
	if other.Len() != 3 {
		t.Fatalf("Len() = %d, want 3", other.Len())
	}
	sematest.Must(t, set.At(0).Post())
	sematest.Must(t, set.At(1).Reset())
	sematest.Must(t, set.At(2).Wait(sematest.Context(t)))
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
	dir := sematest.TempDir(t)
	path := filepath.Join(dir, "set")
	_, err := Open(path)
	sematest.WantErr(t, "Open before Create", err, fs.ErrNotExist)
	sematest.WantErr(t, "Remove before Create", Remove(path), fs.ErrNotExist)
	_, err = OpenOrCreate(filepath.Join(dir, "missing", "set"), Config{})
	sematest.WantErr(t, "OpenOrCreate in a missing folder", err, fs.ErrNotExist)

	first, err := OpenOrCreate(path, Config{Value: 1})
	sematest.Must(t, err)
	_, err = Create(path, Config{})
	sematest.WantErr(t, "second Create", err, fs.ErrExist)
	_, err = OpenOrCreate(path, Config{Len: 2})
	sematest.WantErr(t, "OpenOrCreate of a longer set", err, ErrMismatch)
	second, err := OpenOrCreate(path, Config{Value: 7})
	sematest.Must(t, err)
	if got := semDrain(t, second.At(0)); got != 1 {
		t.Errorf("OpenOrCreate left a count of %d, want the first caller's 1", got)
	}

	sematest.Must(t, Remove(path))
	_, err = Open(path)
	sematest.WantErr(t, "Open after Remove", err, fs.ErrNotExist)
	fresh, err := Create(path, Config{})
	sematest.Must(t, err)
	sematest.WantErr(t, "Post to the old set", first.At(0).Post(), ErrRemoved)
	sematest.Must(t, Remove(path))
	for _, set := range []*Set{first, second, fresh} {
		sematest.Must(t, set.Close())
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("files left behind: %v", left)
	}
}

func TestSemaBadConfig(t *testing.T) {
	path := filepath.Join(sematest.TempDir(t), "set")
	tooHigh := MaxValue
	tooHigh++ // This wraps round if MaxValue is the highest int.
	for _, c := range []Config{
		{Len: -1}, {Len: MaxLen + 1}, {Value: -1}, {Value: tooHigh}, {Mode: 0o400}, {Mode: fs.ModeDir | 0o600},
		{Values: []int{0, -1}}, {Values: []int{0, tooHigh}}, {Len: 1, Values: []int{0, 1}}, {Len: 3, Values: []int{0, 1}}, {Value: 1, Values: []int{1}},
	} {
		if _, err := Create(path, c); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("Create(%+v): got error %v, want fs.ErrInvalid", c, err)
		}
	}
}

func TestSemaValues(t *testing.T) {
	values := []int{3, 0, 0, 1, 7}
	set, _ := newSemTestSet(t, Config{Values: values})
	if set.Len() != len(values) {
		t.Fatalf("the set has %d semaphores, want %d", set.Len(), len(values))
	}
	for i, want := range values {
		if got := semDrain(t, set.At(i)); got != want {
			t.Errorf("semaphore %d began at %d, want %d", i, got, want)
		}
	}
}

func TestSemaOverflow(t *testing.T) {
	const room, posters = 20, 4
	set, _ := newSemTestSet(t, Config{Value: MaxValue - room})
	s := set.At(0)
	defer func() {
		sematest.Must(t, s.Reset())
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
					sematest.WantErr(t, "Post at the limit", err, ErrOverflow)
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
	sematest.Must(t, err)
	ctx := sematest.Context(t)
	closing := startSemWaiters(ctx, t, set.At(0), 3)
	staying := startSemWaiters(ctx, t, other.At(0), 1)
	sematest.Must(t, set.Close())
	for i := 0; i < 3; i++ {
		sematest.WantErr(t, "Wait during Close", <-closing, fs.ErrClosed)
	}
	sematest.Must(t, other.At(0).Post())
	sematest.Must(t, <-staying)
	for name, err := range semCalls(set.At(0)) {
		sematest.WantErr(t, name+" after Close", err, fs.ErrClosed)
	}
	sematest.WantErr(t, "second Close", set.Close(), fs.ErrClosed)
}

func TestSemaCloseRacesWithUse(t *testing.T) {
	_, path := newSemTestSet(t, Config{})
	ctx := sematest.Context(t)
	for round := 0; round < 30; round++ {
		set, err := Open(path)
		sematest.Must(t, err)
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
		sematest.Must(t, set.Close())
		for i := 0; i < 4; i++ {
			if i > 0 {
				<-started
			}
			sematest.WantErr(t, "use during Close", <-done, fs.ErrClosed)
		}
	}
}

func TestSemaRefusesOtherFiles(t *testing.T) {
	set, path := newSemTestSet(t, Config{Len: 2})
	good, err := os.ReadFile(path)
	sematest.Must(t, err)
	edited := func(edit func(*semfile.Header)) []byte {
		h := semInside(set).File.Header
		edit(&h)
		return append(h.Encode(), good[semfile.HeaderSize:]...)
	}
	flipped := append([]byte{}, good...)
	flipped[66] ^= 1
	for name, c := range map[string]struct {
		data []byte
		says string
	}{
		"empty":          {nil, "is empty"},
		"foreign":        {bytes.Repeat([]byte("notes\n"), 100), "holds something else"},
		"half a header":  {good[:semfile.HeaderSize/2], "truncated"},
		"one byte short": {good[:len(good)-1], "truncated"},
		"a flipped bit":  {flipped, "damaged"},
		"too long a set": {edited(func(h *semfile.Header) { h.Len = MaxLen + 1 }), "damaged"},
		"later format":   {edited(func(h *semfile.Header) { h.Format++ }), "later format version 2"},
		"other back end": {edited(func(h *semfile.Header) { copy(h.ABIText[:], "other") }), `made for "other`},
	} {
		path := filepath.Join(sematest.TempDir(t), "file")
		sematest.Must(t, os.WriteFile(path, c.data, 0o600))
		_, err := Open(path)
		if !errors.Is(err, ErrMismatch) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: Open: got error %v, want ErrMismatch and %q", name, err, c.says)
		}
		_, err = OpenOrCreate(path, Config{})
		sematest.WantErr(t, name+": OpenOrCreate", err, ErrMismatch)
		_, err = Create(path, Config{})
		sematest.WantErr(t, name+": Create", err, fs.ErrExist)
		sematest.WantErr(t, name+": Remove", Remove(path), ErrMismatch)
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, c.data) {
			t.Errorf("%s: the file was changed or removed (%v)", name, err)
		}
	}
}

// Under -race this also shows that the detector knows of the ordering.
func TestSemaOrdersGoroutines(t *testing.T) {
	const goroutines, rounds = 4, 200
	set, _ := newSemTestSet(t, Config{Value: 1})
	ctx, done, total := sematest.Context(t), make(chan error), 0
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
		sematest.Must(t, <-done)
	}
	if total != goroutines*rounds {
		t.Errorf("total = %d, want %d", total, goroutines*rounds)
	}
}

func TestSemaCancel(t *testing.T) {
	set, _ := newSemTestSet(t, Config{})
	s := set.At(0)

	brief, stop := context.WithTimeout(context.Background(), sematest.Brief)
	defer stop()
	sematest.WantErr(t, "Wait past its deadline", s.Wait(brief), context.DeadlineExceeded)

	// A context that earlier waits have used must still end a wait when it is cancelled.
	ctx, cancel := context.WithCancel(context.Background())
	for i := 0; i < 3; i++ {
		served := startSemWaiters(ctx, t, s, 1)
		sematest.Must(t, errors.Join(s.Post(), <-served))
	}
	cancelled := startSemWaiters(ctx, t, s, 3)
	staying := startSemWaiters(sematest.Context(t), t, s, 1)
	cancel()
	for i := 0; i < 3; i++ {
		sematest.WantErr(t, "cancelled Wait", <-cancelled, context.Canceled)
	}
	sematest.Must(t, s.Post())
	sematest.Must(t, <-staying)

	sematest.Must(t, s.Post())
	sematest.WantErr(t, "Wait cancelled beforehand", s.Wait(ctx), context.Canceled)
	if got := semDrain(t, s); got != 1 {
		t.Errorf("a failed Wait left a count of %d, want 1", got)
	}
}

var semPostSlowly = newSemSetRole("post-slowly", func(set *Set, _ string, n int) (err error) {
	for i := 0; i < n && err == nil; i++ {
		time.Sleep(time.Duration(i%5) * 200 * time.Microsecond)
		err = set.At(0).Post()
	}
	fmt.Println("done")
	return err
})

func TestSemaCancelLosesNoCount(t *testing.T) {
	const posts, waiters = 300, 4
	set, path := newSemTestSet(t, Config{})
	poster := sematest.StartChild(t, semPostSlowly, path, posts)
	poster.Line()
	var over atomic.Bool
	var taken atomic.Int32
	done := make(chan error, waiters)
	for i := 0; i < waiters; i++ {
		go func() {
			var err error
			for i := 0; !over.Load() && (err == nil || errors.Is(err, context.Canceled)); i++ {
				ctx, cancel := context.WithCancel(context.Background())
				time.AfterFunc(time.Duration(i%7)*150*time.Microsecond, cancel)
				if err = set.At(0).Wait(ctx); err == nil {
					taken.Add(1)
				}
			}
			done <- err
		}()
	}
	poster.Line()
	over.Store(true)
	for i := 0; i < waiters; i++ {
		if err := <-done; err != nil {
			sematest.WantErr(t, "Wait", err, context.Canceled)
		}
	}
	poster.Finish()
	if left := semDrain(t, set.At(0)); int(taken.Load())+left != posts {
		t.Errorf("%d taken and %d left, of %d posted", taken.Load(), left, posts)
	}
}

// This role spreads n waiting goroutines over the set, and cancels them amid posts.
var semCrowd = newSemSetRole("crowd", func(set *Set, _ string, n int) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	started, done := make(chan bool, n), make(chan error, n)
	for i := 0; i < n; i++ {
		go func(s *Semaphore) {
			started <- true
			done <- s.Wait(ctx)
		}(set.At(i % set.Len()))
	}
	for i := 0; i < n; i++ {
		<-started
	}
	time.Sleep(10 * sematest.Brief)
	threads := pprof.Lookup("threadcreate").Count()

	posts, taken := n/2, 0
	for i := 0; i < posts; i++ {
		if err := set.At(i % set.Len()).Post(); err != nil {
			return err
		}
		if i < 3 || i == set.Len()-1 { // These waiters must return without being cancelled.
			if err := <-done; err != nil {
				return err
			}
			taken++
		}
		if i == posts/2 && i >= set.Len() {
			cancel()
		}
	}
	cancel()
	for i := taken; i < n; i++ {
		if err := <-done; err == nil {
			taken++
		} else if !errors.Is(err, context.Canceled) {
			return err
		}
	}
	fmt.Println(threads, posts-taken)
	return nil
})

func testSemCrowd(t *testing.T, goroutines, sems int) {
	set, path := newSemTestSet(t, Config{Len: sems})
	t.Setenv("GOMAXPROCS", "2") // The runtime's own threads grow with GOMAXPROCS.
	crowd := sematest.StartChild(t, semCrowd, path, goroutines)
	crowd.Line()
	var threads, want, left int
	_, err := fmt.Sscan(crowd.Line(), &threads, &want)
	sematest.Must(t, err)
	crowd.Finish()
	for i := 0; i < sems; i++ {
		left += semDrain(t, set.At(i))
	}
	if threads >= 40 || left != want {
		t.Errorf("%d threads and %d counts left, want under 40 and %d", threads, left, want)
	}
}

func TestSemaCrowd(t *testing.T) { testSemCrowd(t, 2000, 2) }
