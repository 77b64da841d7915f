//go:build sema

package sema

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"sync/atomic"
	"testing"
	"time"
)

func TestSemaCancel(t *testing.T) {
	set, _ := newSemTestSet(t, Config{})
	s := set.At(0)

	brief, stop := context.WithTimeout(context.Background(), semBrief)
	defer stop()
	semWantErr(t, "Wait past its deadline", s.Wait(brief), context.DeadlineExceeded)

	// A context that earlier waits have used must still end a wait when it is cancelled.
	ctx, cancel := context.WithCancel(context.Background())
	for i := 0; i < 3; i++ {
		served := startSemWaiters(ctx, t, s, 1)
		semMust(t, errors.Join(s.Post(), <-served))
	}
	cancelled := startSemWaiters(ctx, t, s, 3)
	staying := startSemWaiters(semContext(t), t, s, 1)
	cancel()
	for i := 0; i < 3; i++ {
		semWantErr(t, "cancelled Wait", <-cancelled, context.Canceled)
	}
	semMust(t, s.Post())
	semMust(t, <-staying)

	semMust(t, s.Post())
	semWantErr(t, "Wait cancelled beforehand", s.Wait(ctx), context.Canceled)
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
	poster := startSemChild(t, semPostSlowly, path, posts)
	poster.line()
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
	poster.line()
	over.Store(true)
	for i := 0; i < waiters; i++ {
		if err := <-done; err != nil {
			semWantErr(t, "Wait", err, context.Canceled)
		}
	}
	poster.finish()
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
	time.Sleep(10 * semBrief)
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
	crowd := startSemChild(t, semCrowd, path, goroutines)
	crowd.line()
	var threads, want, left int
	_, err := fmt.Sscan(crowd.line(), &threads, &want)
	semMust(t, err)
	crowd.finish()
	for i := 0; i < sems; i++ {
		left += semDrain(t, set.At(i))
	}
	if threads >= 40 || left != want {
		t.Errorf("%d threads and %d counts left, want under 40 and %d", threads, left, want)
	}
}

func TestSemaCrowd(t *testing.T) { testSemCrowd(t, 2000, 2) }
