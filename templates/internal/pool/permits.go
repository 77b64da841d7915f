package pool

import (
	"errors"
	"fmt"
	"io/fs"
	"sort"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Finding, taking and giving back permits. The callers of these hold mu.

// The kernel keeps a file's locks in a list, so a search among n separately held
// permits costs n². It is done in slices, between which others can use the pool.
// A search that finds nothing is repeated only after a release, or after a rest.
const (
	slice        = time.Millisecond
	restPerSlice = 14 * slice
)

// A request asks for n permits.
type request struct {
	pool   *Pool
	n      int
	ticket uint32 // 0 until it joins the queue
	ahead  int    // the processes that came before it, when it last looked
	search search
}

type search struct {
	size     int    // the pool's size when it began
	releases uint32 // the pool's count of those when it began
	todo     []span
	free     []int
	beyond   int           // permits held beyond the size, since shrinking
	rest     time.Duration // how long to rest after it
	ended    time.Duration // when its last slice did, by wait.Clock
}

// A span is the permits, or the seats, from start up to end.
type span struct{ start, end int }

// refusal returns why the request cannot succeed by waiting, or nil.
func (r *request) refusal() error {
	if err := r.pool.handle.use.State(); err != nil {
		return err
	}
	if r.n < 1 {
		return fmt.Errorf("%w: cannot acquire %d permits", fs.ErrInvalid, r.n)
	}
	if size := load(&r.pool.handle.mem.size, base.MaxLen); size > 0 && r.n > size {
		return base.Caused(fmt.Errorf("%d permits are asked of a pool of %d", r.n, size), base.ErrExhausted)
	}
	return nil
}

func (p *Pool) tryAcquire(n int) (permit *Permit, err error) {
	s, r := p.handle, request{pool: p, n: n}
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
func (s *state) admit(r *request) (*Permit, error) {
	if err := r.refusal(); err != nil {
		return nil, err
	}
	if r.ticket == 0 && s.waiters.Len() > 0 {
		r.ahead = 1
	} else {
		_, r.ahead = s.firstSeat(r.ticket)
	}
	size, largest := load(&s.mem.size, base.MaxLen), load(&s.mem.largest, base.MaxLen)
	if r.ahead > 0 || size == 0 {
		r.search = search{}
		return nil, ErrBusy
	}
	hint := load(&s.mem.hint, base.MaxLen) % size
	if r.n == 1 && largest <= size {
		if permit, err := s.take(r, size, []int{hint}); !errors.Is(err, ErrBusy) {
			return permit, err
		}
	}
	found, releases := &r.search, s.mem.releases.Load()
	if found.size != size || len(found.todo) == 0 && (found.releases != releases || wait.Clock()-found.ended >= found.rest) {
		// The last range comes first, so the holders beyond the size are counted before the rest.
		*found = search{size: size, releases: releases, todo: []span{{0, hint}, {hint, size}, {size, largest}}}
		for index := range s.held {
			if index >= size {
				found.beyond++
			}
		}
	}
	if !s.searchSlice(found, r.n) {
		return nil, ErrBusy
	}
	found.releases-- // If another process takes one of these first, there is more to see.
	return s.take(r, size, found.free)
}

// hasMoreToSee reports whether a request that was not admitted should look again at once.
func (s *state) hasMoreToSee(r *request) bool {
	return len(r.search.todo) > 0 || r.search.size > 0 && r.search.releases != s.mem.releases.Load()
}

// searchSlice goes on with a search, and reports whether it has found enough free
// permits: n, and one more for each that is held beyond the size.
func (s *state) searchSlice(found *search, n int) bool {
	for began := wait.Clock(); len(found.todo) > 0; {
		part, _, locked := s.survey(&found.todo)
		if locked && part.start >= found.size {
			found.beyond += part.end - part.start
		}
		for index := part.start; !locked && index < base.Min(part.end, found.size); index++ {
			if s.held[index] == nil {
				found.free = append(found.free, index)
			}
			if len(found.free) == n+found.beyond {
				found.todo = nil
				return true
			}
		}
		found.ended = wait.Clock()
		if found.ended-began > slice {
			found.rest += restPerSlice
			break
		}
	}
	return false
}

// survey asks the kernel about the last range in todo. It returns a part of that
// range which one other process has locked, or which none has, and puts back the rest.
func (s *state) survey(todo *[]span) (part span, pid int, locked bool) {
	whole := (*todo)[len(*todo)-1]
	*todo = (*todo)[:len(*todo)-1]
	if part, pid, locked = (system{}).findLock(s.file, PermitBytes, whole); !locked {
		return whole, 0, false
	}
	*todo = append(*todo, span{part.end, whole.end}, span{whole.start, part.start})
	return part, pid, s.held[part.start] == nil // Only Windows reports our own locks.
}

// take locks all the given permits or none, and keeps r.n of them. Holding the
// others for a moment proves that there is room, whatever other processes do.
func (s *state) take(r *request, size int, indexes []int) (permit *Permit, err error) {
	got := 0
	for ; got < len(indexes) && s.held[indexes[got]] == nil; got++ {
		var locked bool
		if locked, err = file.Sys.Lock(s.file, PermitBytes+int64(indexes[got]), 1); !locked {
			break
		}
	}
	// Remove and Resize may have run meanwhile. From here on they will see our locks.
	if err == nil {
		err = s.file.State()
	}
	if err == nil && (got < len(indexes) || size != load(&s.mem.size, base.MaxLen)) {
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
func (s *state) unlock(indexes ...int) {
	for _, index := range indexes {
		delete(s.held, index)
		file.Sys.Unlock(s.file, PermitBytes+int64(index), 1)
	}
	if len(indexes) > 0 && !s.file.IsTruncated() {
		s.mem.hint.Store(uint32(indexes[0]))
		s.mem.releases.Add(1)
		s.ringFirst()
	}
}

func (p *Permit) release() error {
	s := p.pool.handle
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[p.index] != p {
		return fs.ErrClosed
	}
	err := s.use.State() // This comes first, because a pool with no holder can be removed.
	s.unlock(p.Indexes()...)
	s.serve()
	return err
}

func (p *Pool) resize(size int) error {
	s := p.handle
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := errors.Join(s.use.State(), checkSize(size)); err != nil {
		return err
	}
	raise(&s.mem.largest, size) // This comes first, so that no permit is ever beyond it.
	s.mem.size.Store(uint32(size))
	s.ringFirst()
	s.serve()
	return nil
}

// status lets go of mu between its questions to the kernel, which may be many.
func (p *Pool) status() (status Status, err error) {
	s := p.handle
	for todo := []span{{0, base.MaxLen}}; err == nil && len(todo) > 0; {
		s.locked(func() {
			if err = s.use.State(); err != nil {
				status = Status{}
			} else if part, _, locked := s.survey(&todo); locked {
				status.Held += part.end - part.start
			} else if len(todo) == 0 {
				status = Status{load(&s.mem.size, base.MaxLen), status.Held + len(s.held), s.countWaiting()}
			}
		})
	}
	return status, err
}

// Inspect is Status for a file that need not be writable. It also calls held for
// each range of permits that one process holds, with that process's ID if the system tells.
func Inspect(f *file.File, held func(start, end, pid int)) (Status, error) {
	copied := &file.File{FD: f.FD, Mem: append(make([]byte, file.HeaderSize), newMemory(0)...)}
	if _, err := f.FD.ReadAt(copied.Mem, 0); err != nil {
		return Status{}, err
	}
	s := newState(copied, nil)
	for todo := []span{{0, base.MaxLen}}; len(todo) > 0; {
		if part, pid, locked := s.survey(&todo); locked {
			held(part.start, part.end, pid)
		}
	}
	return Status{Size: load(&s.mem.size, base.MaxLen), Waiting: s.countWaiting()}, nil
}
