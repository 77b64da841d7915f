//go:build linux && sema_faults

package faults

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// The soak's shared words. Each operation is counted before and after, so the
// two counts bound what a killed process may have done.
const (
	postsBegun = iota
	postsDone
	takesDone
	stopSoak
)

var soakWorker = newSetRole("soak", func(set *sema.Set, path string, seed int) error {
	words, err := sematest.OpenWords(path)
	go func() {
		for range time.Tick(time.Millisecond) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGURG) // A process may always signal itself.
		}
	}()
	random, s := rand.New(rand.NewPCG(uint64(seed), 1)), set.At(0)
	for err == nil && atomic.LoadUint32(&words[stopSoak]) == 0 {
		// Keeping the count low makes some waiters sleep.
		if n, _ := s.Value(); random.IntN(32) >= 2+10*n {
			atomic.AddUint32(&words[postsBegun], 1)
			err = s.Post()
			atomic.AddUint32(&words[postsDone], 1)
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(random.IntN(100))*time.Microsecond)
		if err = s.Wait(ctx); err == nil {
			atomic.AddUint32(&words[takesDone], 1)
		} else if errors.Is(err, context.DeadlineExceeded) {
			err = nil
		}
		cancel()
	}
	return err
})

// SEMA_SOAK_OPS sets the length. A lost count shows as more than one missing
// for each kill, so the run ends with a stretch that has none and must be exact.
func TestSoak(t *testing.T) {
	total, err := strconv.Atoi(cmp.Or(os.Getenv("SEMA_SOAK_OPS"), "100000"))
	sematest.Must(t, err)
	soak(t, total, true)
	soak(t, total/10, false)
}

func soak(t *testing.T, ops int, kill bool) {
	set, path := newTestSet(t, sema.Config{})
	words, random := sematest.NewWords(t, path), rand.New(rand.NewPCG(3, 4))
	workers := make([]*sematest.Child, 8)
	for i := range workers {
		workers[i] = sematest.StartChild(t, soakWorker, path, i)
	}
	done := func() int { return int(atomic.LoadUint32(&words[postsDone]) + atomic.LoadUint32(&words[takesDone])) }
	kills, progressed, last := 0, time.Now(), 0
	for ; done() < ops; time.Sleep(20 * time.Millisecond) {
		if done() > last {
			progressed, last = time.Now(), done()
		} else if time.Since(progressed) > sematest.Ample {
			t.Fatalf("stuck after %d operations", last)
		}
		if i := random.IntN(len(workers)); kill {
			if workers[i].Kill(); workers[i].Stderr.Len() > 0 {
				t.Fatalf("a worker failed: %s", &workers[i].Stderr)
			}
			kills++
			workers[i] = sematest.StartChild(t, soakWorker, path, len(workers)+kills)
		}
	}
	atomic.StoreUint32(&words[stopSoak], 1)
	for _, w := range workers {
		w.Finish()
	}
	accounted := int(words[takesDone]) + drain(t, set.At(0))
	if accounted > int(words[postsBegun]) || accounted < int(words[postsDone])-kills {
		t.Errorf("%d counts accounted for, of %d to %d posted, with %d kills", accounted, words[postsDone], words[postsBegun], kills)
	}
	t.Logf("%d operations, %d kills, %d counts died with a process", done(), kills, int(words[postsBegun])-accounted)
}
