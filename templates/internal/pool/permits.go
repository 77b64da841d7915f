package pool

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Finding, taking and giving back permits. The callers of these hold mu.

// The kernel keeps a file's locks in a list, so a search among n separately held permits
// costs n². A search therefore runs in short slices of time, and other goroutines can use the
// pool between them. One that finds nothing is repeated only after a release, or after a rest.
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

// A search is the progress of one look through the pool for free permits.
type search struct {
	size             int    // the pool's size when it began
	releases         uint32 // the pool's count of releases when it began
	isWorthRepeating bool   // it found enough, and another process may have taken them first
	todo             []span
	free             []span
	found            int           // the permits in free
	beyond           int           // permits held beyond the size, since shrinking
	rest             time.Duration // how long to rest after it
	ended            time.Duration // when its last slice did, by wait.Clock
}

// refusal returns why the request cannot succeed by waiting, or nil.
func (r *request) refusal() error {
	if err := r.pool.handle.failure(); err != nil {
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
	for searches := 0; searches < 100; {
		var again bool
		s.locked(func() {
			permit, err = s.admit(&r)
			again = errors.Is(err, ErrBusy) && s.hasMoreToSee(&r)
		})
		if !again {
			break
		}
		if len(r.search.todo) == 0 {
			searches++
		}
	}
	return permit, err
}

// isAnyoneWaiting reports whether a newcomer must go behind a waiter in this process.
// Those at the front that have given up are no reason for that.
func (s *state) isAnyoneWaiting() bool {
	for w := s.first; w != nil; w = s.first {
		if !w.hasGivenUp() {
			return true
		}
		s.withdraw(w)
	}
	return false
}

// admit takes r's permits, unless someone is ahead. It searches for at most one slice.
func (s *state) admit(r *request) (*Permit, error) {
	if err := r.refusal(); err != nil {
		return nil, err
	}
	if r.ticket == 0 && s.isAnyoneWaiting() {
		r.ahead = 1
	} else {
		_, r.ahead = s.firstEntry(r.ticket)
	}
	size, largest := load(&s.mem.size, base.MaxLen), load(&s.mem.largest, base.MaxLen)
	if r.ahead > 0 || size == 0 {
		r.search = search{}
		return nil, ErrBusy
	}
	hint := load(&s.mem.hint, base.MaxLen) % size
	if likely := (span{hint, hint + r.n}); likely.end <= size && largest <= size {
		if permit, err := s.take(r, size, []span{likely}); err != ErrBusy { //nolint:errorlint // An error that only wraps it has a cause that no search mends.
			return permit, err
		}
	}
	look, releases := &r.search, s.mem.releases.Load()
	if look.size != size || len(look.todo) == 0 && (look.isWorthRepeating || look.releases != releases || wait.Clock()-look.ended >= look.rest) {
		// The last range comes first, so the holders beyond the size are counted before the rest.
		*look = search{size: size, releases: releases, todo: []span{{0, hint}, {hint, size}, {size, largest}}}
		for _, own := range s.held.from(size) {
			look.beyond += own.within(span{size, base.MaxLen}).len()
		}
	}
	if !s.searchSlice(look, r.n) {
		return nil, ErrBusy
	}
	look.isWorthRepeating = true
	return s.take(r, size, look.free)
}

// hasMoreToSee reports whether a request that was not admitted should look again at once.
func (s *state) hasMoreToSee(r *request) bool {
	return len(r.search.todo) > 0 || r.search.isWorthRepeating || r.search.size > 0 && r.search.releases != s.mem.releases.Load()
}

// searchSlice goes on with a search, and reports whether it has found enough free
// permits: n, and one more for each that is held beyond the size.
func (s *state) searchSlice(look *search, n int) bool {
	for began := wait.Clock(); len(look.todo) > 0; {
		part, _, locked := s.survey(&look.todo)
		if locked && part.start >= look.size {
			look.beyond += part.len()
		} else if !locked && s.collect(look, part.within(span{0, look.size}), n) {
			look.todo = nil
			return true
		}
		look.ended = wait.Clock()
		if look.ended-began > slice {
			look.rest += restPerSlice
			break
		}
	}
	return false
}

// collect adds to a search the permits in part that this process does not hold, and
// reports whether it has enough. No span runs on past the first n, which are to be kept.
func (s *state) collect(look *search, part span, n int) bool {
	for part.len() > 0 {
		free, wanted := part, n+look.beyond-look.found
		if look.found < n {
			wanted = n - look.found
		}
		if own := s.held.first(part); own.len() > 0 && own.start == part.start {
			part.start = own.end
			continue
		} else if own.len() > 0 {
			free.end = own.start
		}
		free.end = base.Min(free.end, free.start+wanted)
		look.free, look.found, part.start = append(look.free, free), look.found+free.len(), free.end
		if look.found == n+look.beyond {
			return true
		}
	}
	return false
}

// survey asks the kernel about the last range in todo. It returns a part of that
// range which one other process has locked, or which none has, and puts back the rest.
func (s *state) survey(todo *[]span) (part span, pid int, locked bool) {
	whole := (*todo)[len(*todo)-1]
	*todo = (*todo)[:len(*todo)-1]
	if part, pid, locked = system.findLock(s.file, PermitBytes, whole); !locked {
		return whole, 0, false
	}
	// Windows reports our own locks too, a byte at a time.
	if own := s.held.first(span{part.start, whole.end}); own.len() > 0 && own.start == part.start {
		part, locked = own, false
	}
	*todo = append(*todo, span{part.end, whole.end}, span{whole.start, part.start})
	return part, pid, locked
}

// take locks all the given spans or none, and keeps the first r.n permits. There are more
// than that if permits are still held beyond the size, after shrinking. Holding the extra
// ones for a moment proves that there is room, whatever other processes do.
func (s *state) take(r *request, size int, spans []span) (permit *Permit, err error) {
	locked := 0 // This many of the spans are to be unlocked on the way out, which may be by a fault.
	defer func() {
		defer s.dropStaleNames()
		s.unlock(spans[:locked])
	}()
	if err := r.pool.handle.holdNames(); err != nil {
		r.search = search{} // Searching again would not help.
		return nil, err
	}
	for _, next := range spans {
		if s.held.first(next).len() > 0 {
			return nil, ErrBusy
		}
		if ok, err := file.Sys.Lock(s.file, PermitBytes+int64(next.start), int64(next.len())); err != nil {
			return nil, err
		} else if !ok {
			return nil, ErrBusy
		}
		locked++
	}
	// Remove and Resize may have run meanwhile. From here on they will see our locks.
	if err := r.pool.handle.failure(); err != nil {
		return nil, err
	}
	if size != load(&s.mem.size, base.MaxLen) {
		return nil, ErrBusy
	}
	n := 0
	for left := r.n; left > 0; n++ {
		left -= spans[n].len()
	}
	locked = n
	s.unlock(spans[n:])
	if s.needsSearches() {
		s.mem.hint.Store(uint32(spans[n-1].end))
	}
	// Nothing after this touches the file's memory, so a truncation cannot lose the permit.
	locked = 0
	permit = &Permit{pool: r.pool}
	permit.spans = append(permit.room[:0], spans[:n]...)
	sortSpans(permit.spans)
	for _, own := range permit.spans {
		s.held.add(own)
	}
	r.pool.handle.permits[permit] = true
	return permit, nil
}

// giveBack is unlock, for permits that were held.
func (s *state) giveBack(spans []span) {
	for _, r := range spans {
		s.held.remove(r)
	}
	defer s.dropStaleNames()
	s.unlock(spans)
}

// unlock makes permits free, and tells the first waiter.
func (s *state) unlock(spans []span) {
	for _, r := range spans {
		file.Sys.Unlock(s.file, PermitBytes+int64(r.start), int64(r.len()))
	}
	if len(spans) == 0 {
		return
	}
	if s.needsSearches() {
		s.mem.hint.Store(uint32(spans[0].start))
		s.mem.releases.Add(1)
	}
	s.notifyFirst()
}

// needsSearches is false for a pool that has only ever had one permit, which is always tried first.
// Such a pool need not update its hint. That saves the first write to the mapping, which costs as much as a lock.
func (s *state) needsSearches() bool { return s.mem.largest.Load() > 1 }

func (p *Permit) release() error {
	s, err := p.pool.handle, fs.ErrClosed
	s.locked(func() {
		if s.permits[p] {
			err = s.failure() // This comes first, because a pool with no holder can be removed.
			delete(s.permits, p)
			s.giveBack(p.spans)
			s.serve()
		}
	})
	return err
}

func (p *Pool) resize(size int) (err error) {
	s := p.handle
	s.locked(func() {
		if err = errors.Join(s.use.State(), checkSize(size)); err != nil {
			return
		}
		raise(&s.mem.largest, size) // This comes first, so that no permit is ever beyond it.
		s.mem.size.Store(uint32(size))
		s.notifyFirst()
		s.serve()
	})
	return err
}

// status lets go of mu between its questions to the kernel, which may be many.
func (p *Pool) status() (status Status, err error) {
	s := p.handle
	for todo := []span{{0, base.MaxLen}}; err == nil && len(todo) > 0; {
		s.locked(func() {
			if err = s.use.State(); err != nil {
				status = Status{}
			} else if part, _, locked := s.survey(&todo); locked {
				status.Held += part.len()
			} else if len(todo) == 0 {
				status = Status{Size: load(&s.mem.size, base.MaxLen), Held: status.Held + total(s.held), Waiting: s.countWaiting()}
			}
		})
	}
	return status, err
}
