//go:build sema_permits && sema

package sema

import (
	"container/list"
	"io/fs"
	"sync"
	"sync/atomic"
)

// A permit is a lock on one byte of the pool's file. So the kernel alone decides
// who holds what, and it gives back the permits of a process that dies.
//
// The file's mapped memory holds the size and the queue of waiters, and a set of
// semaphores serves as doorbells. Damage to the queue or the doorbells can make
// the pool slower or less fair, but can never admit another holder.

// The bytes that are locked lie beyond the end of the file, because on Windows a
// lock also keeps others from reading.
const (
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
	_         [semLineSize - 20]byte
	seats     [poolSeats]poolSeat
}

// A poolState is this process's side of one pool. All its handles on that pool
// share it, because on some systems the locks belong to the whole process.
type poolState struct {
	file *semFile
	mem  *poolMemory

	path     string // absolute
	root     semLandmark
	released bool // guarded by mu

	firstOpen sync.Once
	users     int // guarded by poolsMu

	mu      sync.Mutex
	held    map[int]*Permit
	waiters list.List // of *poolWaiter, in order of arrival
	seat    int       // in the shared queue, or -1
	bells   *Set      // nil if they cannot be had; waiters then poll
}

// A poolHandle is one Pool.
type poolHandle struct {
	*poolState
	use semUse
}

// check returns why the pool cannot be used, or nil. Its caller holds mu.
func (p *poolHandle) check() error { return p.use.state() }

func (p *poolHandle) tryAcquire(pool *Pool) (*Permit, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	permit, err := p.admit(pool, nil)
	return permit, poolError("acquire", p.use.path, err)
}

// admit takes a permit for w, or for a newcomer if w is nil, unless someone is ahead.
func (p *poolHandle) admit(pool *Pool, w *poolWaiter) (*Permit, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	if p.isAnyoneAhead(w) {
		return nil, ErrBusy
	}
	index, err := p.lockFreePermit()
	if err != nil {
		return nil, err
	}
	// Remove and Resize may have run meanwhile. From here on they will see our lock.
	if err = p.file.state(); err == nil {
		err = p.checkRoom(index)
	}
	if err != nil {
		p.file.unlockBytes(poolPermitBytes+int64(index), 1)
		return nil, err
	}
	p.mem.hint.Store(uint32(index) + 1)
	p.held[index] = &Permit{pool: pool, index: index}
	return p.held[index], nil
}

// poolLoad reads a word that any process can write, so that damage cannot lead far.
func poolLoad(word *atomic.Uint32, most uint32) int { return int(semMin(word.Load(), most)) }

// lockFreePermit goes once round the permits, starting at the hint.
func (s *poolState) lockFreePermit() (index int, err error) {
	size := poolLoad(&s.mem.size, MaxLen)
	for start, i := poolLoad(&s.mem.hint, MaxLen), 0; i < size; i++ {
		if index = (start + i) % size; s.held[index] != nil {
			continue
		}
		at := poolPermitBytes + int64(index)
		if locked, err := s.file.lockBytes(at, 1); locked || err != nil {
			return index, err
		}
		// The kernel joins one holder's adjacent locks, so they can all be passed at once.
		if left := semMin(size-index, size-i) - 1; left > 0 {
			if other, found := s.file.findLock(at, 1); found {
				i += int(semMin(other.end-at-1, int64(left)))
			}
		}
	}
	return 0, ErrBusy
}

// checkRoom fails if the permit that was just locked is one too many. That can
// happen only after shrinking, while some holders have indexes beyond the size.
// Every caller locks before it counts, so of two that race, one sees the other.
func (s *poolState) checkRoom(index int) error {
	size, largest := poolLoad(&s.mem.size, MaxLen), poolLoad(&s.mem.largest, MaxLen)
	if index >= size {
		return ErrBusy
	}
	if largest <= size {
		return nil
	}
	if beyond := s.countHolders(size, largest); beyond > 0 && beyond+s.countHolders(0, index)+1+s.countHolders(index+1, size) > size {
		return ErrBusy
	}
	return nil
}

// countHolders returns how many of the permits from start up to end are held.
func (s *poolState) countHolders(start, end int) (n int) {
	for index := range s.held {
		if start <= index && index < end {
			n++
		}
	}
	s.eachLockedPermit(start, end, func(index, _ int) {
		if s.held[index] == nil { // Only Windows reports our own locks.
			n++
		}
	})
	return n
}

// eachLockedPermit calls fn for each permit from start up to end that another
// process holds, with that process's ID if the system gives it.
func (s *poolState) eachLockedPermit(start, end int, fn func(index, pid int)) {
	for start < end {
		other, found := s.file.findLock(poolPermitBytes+int64(start), int64(end-start))
		if !found {
			return
		}
		// The kernel reports any one lock in the range, and not always the first.
		from, to := start, int(semMin(other.end-poolPermitBytes, int64(end)))
		if other.start > poolPermitBytes+int64(start) {
			from = int(other.start - poolPermitBytes)
			s.eachLockedPermit(start, from, fn)
		}
		for index := from; index < to; index++ {
			fn(index, other.pid)
		}
		start = to
	}
}

// A poolByteLock is another process's lock on the bytes from start up to end.
type poolByteLock struct {
	start, end int64
	pid        int // positive if the system tells
}

func (p *poolHandle) release(permit *Permit) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[permit.index] != permit {
		return poolError("release", p.use.path, fs.ErrClosed)
	}
	err := p.check() // Once the permit is back, the pool can be removed.
	p.giveBack(permit.index)
	p.ringFirst()
	return poolError("release", p.use.path, err)
}

func (s *poolState) giveBack(index int) {
	delete(s.held, index)
	s.file.unlockBytes(poolPermitBytes+int64(index), 1)
	if s.file.state() == nil {
		s.mem.hint.Store(uint32(index))
	}
}

func (p *poolHandle) resize(size int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.check()
	if err == nil {
		err = checkPoolSize(size)
	}
	if err == nil {
		poolRaise(&p.mem.largest, size) // This comes first, so that no permit is ever beyond it.
		p.mem.size.Store(uint32(size))
		p.ringFirst()
	}
	return poolError("resize", p.use.path, err)
}

// poolRaise makes word at least n.
func poolRaise(word *atomic.Uint32, n int) {
	for old := word.Load(); old < uint32(n) && !word.CompareAndSwap(old, uint32(n)); {
		old = word.Load()
	}
}

func (p *poolHandle) status() (PoolStatus, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.check(); err != nil {
		return PoolStatus{}, poolError("status", p.use.path, err)
	}
	return PoolStatus{Size: poolLoad(&p.mem.size, MaxLen), Held: p.countHolders(0, poolLoad(&p.mem.largest, MaxLen)), Waiting: p.countWaiting()}, nil
}
