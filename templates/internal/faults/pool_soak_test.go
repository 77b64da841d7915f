//go:build linux && sema_faults

package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/harness"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
)

// A ledger is the soak's own record of who holds what. It is in a file of its
// own, and uses nothing of the pool's.
type ledger struct {
	holders  [6]atomic.Uint64 // by index: the worker's number, above the number of its turn
	acquired atomic.Uint32
	stop     atomic.Bool
	harms    atomic.Uint32 // how often the file has been deleted, moved or truncated

	// The parent logs each size before it resizes, and counts the calls begun and done.
	begun, done atomic.Uint32
	sizes       [1 << 16]atomic.Uint32

	doomed [1 << 16]atomic.Bool // by worker; set just before the kill
}

func openLedger(path string) (*ledger, error) {
	mem, _, err := harness.MapFile(path + ".ledger")
	if err != nil {
		return nil, err
	}
	return (*ledger)(unsafe.Pointer(&mem[0])), nil
}

// enter records a holder whose Acquire began when resize number since was done.
func (l *ledger) enter(indexes []int, weight int, mark uint64, since uint32) error {
	if len(indexes) != weight || !slices.IsSorted(indexes) {
		return fmt.Errorf("a request for %d permits got the indexes %v", weight, indexes)
	}
	for _, index := range indexes {
		if other := l.holders[index].Swap(mark); other != 0 && !l.doomed[other>>32].Load() {
			return fmt.Errorf("index %d has a second holder", index)
		}
	}
	// An entry that is the same in two passes was there at the moment between them.
	var seen [len(l.holders)]uint64
	for i := range seen {
		seen[i] = l.holders[i].Load()
	}
	var held, size uint32
	for i, mark := range seen {
		if mark != 0 && l.holders[i].Load() == mark && !l.doomed[mark>>32].Load() {
			held++
		}
	}
	for i := since; i <= l.begun.Load(); i++ {
		size = max(size, l.sizes[i].Load())
	}
	if held > size || uint32(slices.Max(indexes)) >= size {
		return fmt.Errorf("%d permits are held, among them %v, and the size was at most %d", held, indexes, size)
	}
	return nil
}

func (l *ledger) leave(indexes []int) {
	for _, index := range indexes {
		l.holders[index].Store(0)
	}
}

// wasTooSmall reports whether the pool has had a size that rules out weight, from resize number since on.
func (l *ledger) wasTooSmall(weight int, since uint32) bool {
	for i := since; i <= l.begun.Load(); i++ {
		if size := int(l.sizes[i].Load()); 0 < size && size < weight {
			return true
		}
	}
	return false
}

// soakSize is the size of each new pool, and of the old one when its file is harmed.
const soakSize = 4

var poolSoakWorker = sematest.NewRole("pool-soak", func(path string, number int) error {
	l, err := openLedger(path)
	if err != nil {
		return err
	}
	w := poolWorker{ledger: l, number: number, random: rand.New(rand.NewPCG(uint64(number), 9))}
	for !l.stop.Load() {
		harms := l.harms.Load()
		pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{Size: soakSize})
		if errors.Is(err, sema.ErrBusy) {
			continue
		} else if err != nil {
			return err
		}
		if err := w.use(pool, harms); err != nil && !errors.Is(err, sema.ErrRemoved) {
			return err
		}
		if err := pool.Close(); err != nil {
			return err
		}
	}
	return nil
})

type poolWorker struct {
	ledger *ledger
	number int
	random *rand.Rand
	turn   uint64
}

// use takes turns at a pool that was opened after the given number of harms. After the
// next, it stays for a few more, so that some workers use the old pool while others reopen.
func (w *poolWorker) use(pool *sema.Pool, harms uint32) error {
	l, random := w.ledger, w.random
	for !l.stop.Load() && (l.harms.Load() == harms || random.IntN(3) > 0) {
		w.turn++
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(1+random.IntN(100_000))*time.Microsecond)
		acquire, weight, since := pool.AcquireN, []int{1, 1, 1, 1, 2, 2, 3, 4}[random.IntN(8)], l.done.Load()
		if random.IntN(10) == 0 {
			acquire = func(_ context.Context, n int) (*sema.Permit, error) { return pool.TryAcquireN(n) }
		}
		permit, err := acquire(ctx, weight)
		cancel()
		if errors.Is(err, sema.ErrBusy) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, sema.ErrExhausted) && l.wasTooSmall(weight, since) {
			continue
		} else if err != nil {
			return err
		}
		if err := l.enter(permit.Indexes(), weight, uint64(w.number)<<32|w.turn, since); err != nil {
			l.doomed[w.number].Store(true) // Otherwise the next holder would report this one's entry.
			return err
		}
		l.acquired.Add(1)
		runtime.Gosched()
		if slices.Max(permit.Indexes()) >= 4 && random.IntN(20) == 0 {
			// The pool will soon shrink below this index. Only a request that begins after that can show a lack of room.
			time.Sleep(25 * time.Millisecond)
		} else if random.IntN(50) == 0 {
			time.Sleep(time.Millisecond) // This lets holders pile up, and outlast a resize.
		}
		l.leave(permit.Indexes())
		if err := permit.Release(); err != nil {
			return err
		}
	}
	return nil
}

// harmPool harms the file while it holds permits there, and returns the next pool at the path.
func harmPool(t *testing.T, l *ledger, pool *sema.Pool, path string) *sema.Pool {
	permit, err := pool.AcquireN(sematest.Context(t), 2)
	sematest.Must(t, err)
	sematest.Must(t, l.enter(permit.Indexes(), 2, uint64(1+l.harms.Load()), l.done.Load()))
	sematest.Must(t, harms[[]string{"deleted", "moved", "emptied"}[l.harms.Load()%3]](path))
	l.harms.Add(1)
	time.Sleep(2 * sematest.Brief) // A new pool that came too soon would have holders by now.
	l.leave(permit.Indexes())
	sematest.Must(t, pool.Close())
	return awaitNewPool(t, path, soakSize)
}

// It makes one acquisition for each ten of SEMA_SOAK_OPS, or for each 200 where waiters poll.
func TestSoakPool(t *testing.T) {
	total, err := strconv.Atoi(cmp.Or(os.Getenv("SEMA_SOAK_OPS"), "100000"))
	total /= 10
	if !sysvsem.HasTimedWait() { // This is so in the variants that poll.
		total /= 20
	}
	pool, path := newTestPool(t, soakSize)
	sematest.Must(t, errors.Join(err, os.WriteFile(path+".ledger", make([]byte, unsafe.Sizeof(ledger{})), 0o600)))
	l, err := openLedger(path)
	sematest.Must(t, err)
	l.sizes[0].Store(soakSize)
	workers, numbers, started := make([]*sematest.Child, 16), make([]int, 16), 0
	start := func(i int) {
		started++
		workers[i], numbers[i] = sematest.StartChild(t, poolSoakWorker, path, started), started
	}
	for i := range workers {
		start(i)
	}
	random, stops, progressed, last := rand.New(rand.NewPCG(5, 6)), 0, time.Now(), uint32(0)
	resizeTo := func(size int) {
		l.sizes[l.begun.Load()+1].Store(uint32(size))
		l.begun.Add(1)
		sematest.Must(t, pool.Resize(size))
		l.done.Add(1)
	}
	resize := func() { resizeTo([]int{4, 4, 4, 4, 0, 1, 2, 6}[random.IntN(8)]) }
	const allHarms = 6 // Each stalls the workers, so a longer soak has no more of them.
	for ; int(l.acquired.Load()) < total || l.harms.Load() < allHarms; time.Sleep(10 * time.Millisecond) {
		if now := l.acquired.Load(); now > last {
			progressed, last = time.Now(), now
		} else if time.Since(progressed) > sematest.Ample {
			t.Fatalf("stuck after %d acquisitions", last)
		}
		switch i, roll := random.IntN(len(workers)), random.IntN(10); {
		case l.harms.Load() < allHarms && int(last) > int(l.harms.Load()+1)*total/(allHarms+1):
			resizeTo(soakSize)
			pool = harmPool(t, l, pool, path)
		case roll < 2:
			l.doomed[numbers[i]].Store(true)
			if workers[i].Kill(); workers[i].Stderr.Len() > 0 {
				t.Fatalf("a worker failed: %s", &workers[i].Stderr)
			}
			start(i)
		case roll < 4:
			pause := time.Duration(random.IntN(10)) * time.Millisecond
			if stops++; stops%200 == 0 {
				pause = time.Second // This is long enough for a waiter to be passed over.
			}
			_ = workers[i].Cmd.Process.Signal(syscall.SIGSTOP) // If it has failed, the end of the test says why.
			resize()                                           // A stopped holder outlasts it.
			time.Sleep(pause)
			_ = workers[i].Cmd.Process.Signal(syscall.SIGCONT)
		default:
			resize()
		}
	}
	l.stop.Store(true)
	for _, w := range workers {
		w.Finish()
	}
	t.Logf("%d operations, each an acquisition of 1 to 4 permits, with %d kills, %d stops, %d resizes and %d harms to the file", l.acquired.Load(), started-len(workers), stops, l.done.Load(), allHarms)
}
