//go:build sema_permits && sema

package sema

import (
	"container/list"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A pool is one file. A permit is a lock on one of its bytes, so the kernel alone
// decides who holds what, and it gives back the permits of a process that dies.
//
// The file's mapped memory holds the size and the queue of waiters. Damage to the
// queue can make the pool slower or less fair, but can never admit another holder.

const (
	poolNoun semNoun = "pool"

	poolSeatBytes   = semLockByte + 1           // one for each seat in the queue
	poolPermitBytes = poolSeatBytes + poolSeats // one for each permit
)

// poolMemory follows the header in the pool's file.
type poolMemory struct {
	size      atomic.Uint32
	largest   atomic.Uint32 // the largest size so far
	hint      atomic.Uint32 // a permit that is likely to be free
	tickets   atomic.Uint32 // the last ticket that was drawn
	seatsUsed atomic.Uint32 // no seat from this one on has been used yet
	releases  atomic.Uint32 // raised after permits have been given back
	_         [semLineSize - 24]byte
	seats     [poolSeats]poolSeat
}

// poolLoad reads a word that any process can write, so that damage cannot lead far.
func poolLoad(word *atomic.Uint32, most uint32) int { return int(semMin(word.Load(), most)) }

// poolRaise makes word at least n.
func poolRaise(word *atomic.Uint32, n int) {
	for old := word.Load(); old < uint32(n) && !word.CompareAndSwap(old, uint32(n)); {
		old = word.Load()
	}
}

// A poolState is this process's side of one pool. All its handles on that pool
// share it, so that the process has one descriptor, and one seat in the queue.
type poolState struct {
	file  *semFile
	mem   *poolMemory
	users int // guarded by poolsMu

	mu       sync.Mutex
	held     map[int]*Permit
	waiters  list.List   // of *poolWaiter, in order of arrival
	heaviest int         // no waiter needs more permits than this
	seat     int         // in the shared queue, or -1
	recheck  *time.Timer // calls serve while there are waiters

	listener  sync.WaitGroup
	listening bool // the listener has been started, and has not ended
	asleep    bool // it is sleeping on the seat, or about to
	deaf      bool // the system has refused to let it
}

var (
	poolsMu sync.Mutex
	pools   = map[*poolState]bool{} // those that this process has open
)

func newPoolState(f *semFile) *poolState {
	return &poolState{file: f, mem: (*poolMemory)(unsafe.Pointer(&f.mem[semHeaderSize])), held: map[int]*Permit{}, seat: -1}
}

// A poolHandle is one Pool.
type poolHandle struct {
	*poolState
	use semUse
}

func newPoolHandle(path string, c Config) *poolHandle {
	p := &poolHandle{use: semUse{path: path, config: c, deadline: semDeadline()}}
	p.use.contents = semContents{
		noun:      poolNoun,
		abi:       "pool " + semPlatform(), // It leaves out the back end, so builds with different ones share a pool.
		newSlot:   newPoolMemory,
		create:    p.attach,
		attach:    p.attach,
		interrupt: func() { p.locked(p.dismissWaiters) },
		release:   p.detach,
		check:     func() error { return nil }, // A pool has no system objects.
		lost:      func() bool { return false },
		destroy:   p.destroy,
		died:      func() { newPoolState(p.use.file).ringFirst() }, // Each waiter that leaves rings the next.
	}
	return p
}

func newPoolMemory(size int) []byte {
	mem := new(poolMemory)
	mem.size.Store(uint32(size))
	mem.largest.Store(uint32(size))
	return unsafe.Slice((*byte)(unsafe.Pointer(mem)), unsafe.Sizeof(*mem))
}

func (s *poolState) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func openPool(path string) (*Pool, error) { return newPoolHandle(path, Config{}).start((*semUse).open) }

func openOrCreatePool(path string, c Config) (*Pool, error) {
	return newPoolHandle(path, c).start((*semUse).openOrCreate)
}

// start opens the pool in the given way, and hands it to the program.
func (p *poolHandle) start(open func(*semUse) error) (*Pool, error) {
	if err := open(&p.use); err != nil {
		return nil, err
	}
	p.use.watch()
	pool := &Pool{p, p.use.path}
	// A permit that is held keeps its Pool reachable, so this never takes one away.
	runtime.SetFinalizer(pool, (*Pool).close)
	return pool, nil
}

func (p *Pool) close() error {
	runtime.SetFinalizer(p, nil)
	return p.impl.use.close()
}

// attach shares this process's state for the pool, and gives up the newly opened
// file if that state has one already.
func (p *poolHandle) attach() error {
	f := p.use.file
	poolsMu.Lock()
	defer poolsMu.Unlock()
	for s := range pools {
		if os.SameFile(s.file.info, f.info) {
			f.release()
			p.poolState, p.use.file = s, s.file
			s.users++
			return nil
		}
	}
	if err := f.raiseDescriptor(); err != nil {
		return err
	}
	p.poolState = newPoolState(f)
	p.users = 1
	pools[p.poolState] = true
	return nil
}

// detach gives back the handle's permits. The last handle releases the file.
func (p *poolHandle) detach() {
	p.locked(func() {
		for index, permit := range p.held {
			if permit.pool.impl == p {
				p.unlock(index)
			}
		}
		p.serve()
	})
	poolsMu.Lock()
	defer poolsMu.Unlock()
	p.users--
	if p.users == 0 {
		delete(pools, p.poolState)
		p.listener.Wait()
		p.file.release()
	}
}

// destroy holds every permit while it marks the pool, so no one else has one.
func (p *poolHandle) destroy(why uint32) error {
	f := p.use.file
	if f.state() != nil {
		return nil
	}
	if locked, err := f.lockBytes(poolPermitBytes, MaxLen); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("%w: a permit is held", ErrBusy)
	}
	defer f.unlockBytes(poolPermitBytes, MaxLen)
	p.use.markDead(why)
	return nil
}

// removePool also gives removeSet the hidden set that older builds keep beside a pool.
func removePool(path string, removeSet func(string) error) error {
	if err := newPoolHandle(path, Config{}).use.remove(); err != nil {
		return err
	}
	if err := removeSet(poolBellPath(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the pool is gone, but a file that an older build made for it remains: %w", err)
	}
	return nil
}

func poolBellPath(path string) string {
	dir, name := filepath.Split(path)
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return fmt.Sprintf("%s.sema-%016x.bells", dir, hash.Sum64())
}
