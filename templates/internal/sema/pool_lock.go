//go:build sema_permits && sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"sort"
	"time"
)

// Finding, taking and giving back permits. The callers of these hold mu.

// The kernel keeps a file's locks in a list, so a search among n separately held
// permits costs n². It is done in slices, between which others can use the pool.
// A search that finds nothing is repeated only after a release, or after a rest.
const (
	poolSlice        = time.Millisecond
	poolRestPerSlice = 14 * poolSlice
)

// A poolRequest asks for n permits.
type poolRequest struct {
	pool   *Pool
	n      int
	ticket uint32 // 0 until it joins the queue
	ahead  int    // the processes that came before it, when it last looked
	search poolSearch
}

type poolSearch struct {
	size     int    // the pool's size when it began
	releases uint32 // the pool's count of those when it began
	todo     []poolRange
	free     []int
	beyond   int           // permits held beyond the size, since shrinking
	rest     time.Duration // how long to rest after it
	ended    time.Duration // when its last slice did, by semClock
}

// A poolRange is the permits, or the seats, from start up to end.
type poolRange struct{ start, end int }

// refusal returns why the request cannot succeed by waiting, or nil.
func (r *poolRequest) refusal() error {
	if err := r.pool.impl.use.state(); err != nil {
		return err
	}
	if r.n < 1 {
		return fmt.Errorf("%w: cannot acquire %d permits", fs.ErrInvalid, r.n)
	}
	if size := poolLoad(&r.pool.impl.mem.size, MaxLen); size > 0 && r.n > size {
		return &semCausedError{fmt.Errorf("%d permits are asked of a pool of %d", r.n, size), ErrExhausted}
	}
	return nil
}

func (p *Pool) tryAcquire(n int) (permit *Permit, err error) {
	s, r := p.impl, poolRequest{pool: p, n: n}
	// Permits that move during a search can all look held when one was always free.
	// So a search that saw a release is repeated, but not for ever.
	for searches, again := 0, true; again; {
		s.locked(func() {
			permit, err = s.admit(&r)
			if len(r.search.todo) == 0 {
				searches++
			}
			again = errors.Is(err, ErrBusy) && s.hasMoreToSee(&r) && searches < 100
		})
	}
	return permit, err
}

// admit takes r's permits, unless someone is ahead. It searches for at most one slice.
func (s *poolState) admit(r *poolRequest) (*Permit, error) {
	if err := r.refusal(); err != nil {
		return nil, err
	}
	if r.ticket == 0 && s.waiters.Len() > 0 {
		r.ahead = 1
	} else {
		_, r.ahead = s.firstSeat(r.ticket)
	}
	size, largest := poolLoad(&s.mem.size, MaxLen), poolLoad(&s.mem.largest, MaxLen)
	if r.ahead > 0 || size == 0 {
		r.search = poolSearch{}
		return nil, ErrBusy
	}
	hint := poolLoad(&s.mem.hint, MaxLen) % size
	if r.n == 1 && largest <= size {
		if permit, err := s.take(r, size, []int{hint}); !errors.Is(err, ErrBusy) {
			return permit, err
		}
	}
	search, releases := &r.search, s.mem.releases.Load()
	if search.size != size || len(search.todo) == 0 && (search.releases != releases || semClock()-search.ended >= search.rest) {
		// The last range comes first, so the holders beyond the size are counted before the rest.
		*search = poolSearch{size: size, releases: releases, todo: []poolRange{{0, hint}, {hint, size}, {size, largest}}}
		for index := range s.held {
			if index >= size {
				search.beyond++
			}
		}
	}
	if !s.searchSlice(search, r.n) {
		return nil, ErrBusy
	}
	search.releases-- // If another process takes one of these first, there is more to see.
	return s.take(r, size, search.free)
}

// hasMoreToSee reports whether a request that was not admitted should look again at once.
func (s *poolState) hasMoreToSee(r *poolRequest) bool {
	return len(r.search.todo) > 0 || r.search.size > 0 && r.search.releases != s.mem.releases.Load()
}

// searchSlice goes on with a search, and reports whether it has found enough free
// permits: n, and one more for each that is held beyond the size.
func (s *poolState) searchSlice(search *poolSearch, n int) bool {
	for began := semClock(); len(search.todo) > 0; {
		part, _, locked := s.survey(&search.todo)
		if locked && part.start >= search.size {
			search.beyond += part.end - part.start
		}
		for index := part.start; !locked && index < semMin(part.end, search.size); index++ {
			if s.held[index] == nil {
				search.free = append(search.free, index)
			}
			if len(search.free) == n+search.beyond {
				search.todo = nil
				return true
			}
		}
		search.ended = semClock()
		if search.ended-began > poolSlice {
			search.rest += poolRestPerSlice
			break
		}
	}
	return false
}

// survey asks the kernel about the last range in todo. It returns a part of that
// range which one other process has locked, or which none has, and puts back the rest.
func (s *poolState) survey(todo *[]poolRange) (part poolRange, pid int, locked bool) {
	whole := (*todo)[len(*todo)-1]
	*todo = (*todo)[:len(*todo)-1]
	if part, pid, locked = s.file.findLock(poolPermitBytes, whole); !locked {
		return whole, 0, false
	}
	*todo = append(*todo, poolRange{part.end, whole.end}, poolRange{whole.start, part.start})
	return part, pid, s.held[part.start] == nil // Only Windows reports our own locks.
}

// take locks all the given permits or none, and keeps r.n of them. Holding the
// others for a moment proves that there is room, whatever other processes do.
func (s *poolState) take(r *poolRequest, size int, indexes []int) (permit *Permit, err error) {
	got := 0
	for ; got < len(indexes) && s.held[indexes[got]] == nil; got++ {
		var locked bool
		if locked, err = s.file.lockBytes(poolPermitBytes+int64(indexes[got]), 1); !locked {
			break
		}
	}
	// Remove and Resize may have run meanwhile. From here on they will see our locks.
	if err == nil {
		err = s.file.state()
	}
	if err == nil && (got < len(indexes) || size != poolLoad(&s.mem.size, MaxLen)) {
		err = ErrBusy
	}
	if err != nil {
		s.unlock(indexes[:got]...)
		return nil, err
	}
	s.unlock(indexes[r.n:]...)
	s.mem.hint.Store(uint32(indexes[r.n-1]) + 1)
	sort.Ints(indexes[:r.n])
	for i := r.n - 1; i >= 0; i-- {
		permit = &Permit{pool: r.pool, index: indexes[i], next: permit}
		s.held[permit.index] = permit
	}
	return permit, nil
}

// unlock makes permits free, and tells the first waiter.
func (s *poolState) unlock(indexes ...int) {
	for _, index := range indexes {
		delete(s.held, index)
		s.file.unlockBytes(poolPermitBytes+int64(index), 1)
	}
	if len(indexes) > 0 && !s.file.isTruncated() {
		s.mem.hint.Store(uint32(indexes[0]))
		s.mem.releases.Add(1)
		s.ringFirst()
	}
}

func (p *Permit) release() error {
	s := p.pool.impl
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[p.index] != p {
		return fs.ErrClosed
	}
	err := s.use.state() // This comes first, because a pool with no holder can be removed.
	s.unlock(p.Indexes()...)
	s.serve()
	return err
}

func (p *Pool) resize(size int) error {
	s := p.impl
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := errors.Join(s.use.state(), checkPoolSize(size)); err != nil {
		return err
	}
	poolRaise(&s.mem.largest, size) // This comes first, so that no permit is ever beyond it.
	s.mem.size.Store(uint32(size))
	s.ringFirst()
	s.serve()
	return nil
}

// status lets go of mu between its questions to the kernel, which may be many.
func (p *Pool) status() (status PoolStatus, err error) {
	s := p.impl
	for todo := []poolRange{{0, MaxLen}}; err == nil && len(todo) > 0; {
		s.locked(func() {
			if err = s.use.state(); err != nil {
				status = PoolStatus{}
			} else if part, _, locked := s.survey(&todo); locked {
				status.Held += part.end - part.start
			} else if len(todo) == 0 {
				status = PoolStatus{poolLoad(&s.mem.size, MaxLen), status.Held + len(s.held), s.countWaiting()}
			}
		})
	}
	return status, err
}
