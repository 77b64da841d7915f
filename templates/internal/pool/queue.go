package pool

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// The queue for permits.
//
// Every waiter draws a ticket. A process's waiters line up in Go, and the process
// shows the first one's ticket at a seat in the pool's memory. Only the seat with the
// oldest ticket takes permits, so the order holds across processes, a waiter that
// needs many is never starved, and two such never each hold a part.
//
// A seat is held by a lock on a byte, so a dead waiter's seat is seen to be free.
// A stopped process keeps its locks, so a process must also renew its seat.

const (
	seats = 4096 // More processes than this can wait, but they wait for a seat first.

	// lease is how many milliseconds a seat counts for after it was renewed.
	lease = 700

	// renewal is the longest time between renewals.
	renewal = 250 * time.Millisecond

	// A holder that dies or calls Exec wakes no one, so the first waiter looks for
	// itself. The pauses between its looks grow from the first of these to the second,
	// or to the third if it has no futex to be woken by.
	firstLook = time.Millisecond
	recheck   = 100 * time.Millisecond
	pollLimit = 5 * time.Millisecond

	// rung is set in a seat's renewed word to ask its process to look again.
	rung = 1
)

type seat struct {
	ticket  atomic.Uint32 // 0 if no one is waiting here
	renewed atomic.Uint32 // by wallClock, and the rung bit; also the futex word
}

// wallClock returns the wall clock in wrapping milliseconds. No other clock reads
// alike in every container. If it is reset, the order may suffer for a moment.
func wallClock() uint32 { return uint32(time.Now().UnixMilli()) &^ rung }

func (s *seat) isRenewed(now uint32) bool {
	age := int32(now - s.renewed.Load())
	return -lease < age && age < lease
}

// ring wakes the seat's listener. If the word changes meanwhile, its process is
// about to look anyway.
func (s *seat) ring(futex wait.Futex) {
	if old := s.renewed.Load(); old&rung == 0 && s.renewed.CompareAndSwap(old, old|rung) && futex != nil {
		futex.Wake(&s.renewed, math.MaxInt32)
	}
}

// larger is the built-in max, which a module whose go line is before 1.21 cannot use.
func larger(a, b int) int {
	if a > b {
		return a
	}
	return b
}

// isTicketBefore compares two tickets, allowing for the counter to wrap round.
func isTicketBefore(a, b uint32) bool { return int32(a-b) < 0 }

type waiter struct {
	request
	ctx   context.Context
	moved time.Duration // when its place in the queue last changed, by wait.Clock

	done   chan struct{} // closed once it has been served or refused
	permit *Permit
	err    error
}

func (p *Pool) acquire(ctx context.Context, n int) (*Permit, error) {
	s, r := p.handle, request{pool: p, n: n}
	s.mu.Lock()
	defer s.mu.Unlock()
	if permit, err := s.admit(&r); !errors.Is(err, ErrBusy) {
		return permit, err
	}
	if wait.InSynctest() {
		return nil, wait.ErrInSynctest
	}
	w := &waiter{request: r, ctx: ctx, moved: wait.Clock(), done: make(chan struct{}), err: ErrBusy}
	for w.ticket == 0 {
		w.ticket = s.mem.tickets.Add(1)
	}
	place := s.waiters.PushBack(w)
	s.heaviest = larger(s.heaviest, n)
	if s.waiters.Len() == 1 {
		s.serve()
	}
	s.mu.Unlock()
	select {
	case <-w.done:
	case <-ctx.Done():
	}
	s.mu.Lock()
	if s.waiters.Front() == place {
		s.serve()
	}
	s.waiters.Remove(place)
	if errors.Is(w.err, ErrBusy) {
		return nil, ctx.Err()
	}
	return w.permit, w.err
}

// serve gives permits to this process's waiters in order, as far as it can, and
// arranges to be called again. Any goroutine may call it. So a waiter whose time
// is up delays no one, even if its own goroutine is slow to run.
func (s *state) serve() {
	if s.waiters.Len() > 0 {
		if size := load(&s.mem.size, base.MaxLen); 0 < size && size < s.heaviest {
			s.dismissWaiters()
		}
	}
	for e := s.waiters.Front(); e != nil; e = s.waiters.Front() {
		// A context is done only once its timer has run, which in a crowd can be long after its deadline.
		if w := e.Value.(*waiter); w.ctx.Err() == nil && wait.SleepLimit(w.ctx, renewal) > 0 {
			if !s.serveFirst(w) {
				return
			}
			close(w.done)
		}
		s.waiters.Remove(e)
	}
	s.leaveSeat(false)
}

// serveFirst reports whether w's wait is over.
func (s *state) serveFirst(w *waiter) bool {
	s.showTicket(w.ticket)
	wasAhead := w.ahead
	if w.permit, w.err = s.admit(&w.request); !errors.Is(w.err, ErrBusy) {
		return true
	}
	if w.ahead != wasAhead {
		w.moved = wait.Clock()
	}
	s.startListener()
	if s.recheck == nil {
		s.recheck = time.AfterFunc(renewal, func() { s.locked(s.serve) })
	}
	s.recheck.Reset(s.pauseFor(w))
	return false
}

func (s *state) pauseFor(w *waiter) time.Duration {
	now := wait.Clock()
	// Renewals keep the watcher's beat, so that an idle process wakes once for both.
	untilRenewal := renewal - now%renewal
	switch {
	case s.hasMoreToSee(&w.request):
		return 0
	case !s.listening: // The kth in the queue cannot be served for k turns, so it pauses k times as long.
		return base.Min(time.Duration(w.ahead+1)*wait.Pause(4*firstLook+now-w.moved, pollLimit), untilRenewal)
	case w.ahead == 0:
		return wait.Pause(4*firstLook+now-w.moved, recheck)
	}
	return untilRenewal
}

// dismissWaiters ends the waits that can no longer succeed.
func (s *state) dismissWaiters() {
	s.heaviest = 0
	for e := s.waiters.Front(); e != nil; {
		w, next := e.Value.(*waiter), e.Next()
		if err := w.refusal(); err != nil {
			w.err = err
			s.waiters.Remove(e)
			close(w.done)
		} else {
			s.heaviest = larger(s.heaviest, w.n)
		}
		e = next
	}
}

// startListener has a goroutine sleep on the seat, if there is a futex and a thread for it.
func (s *state) startListener() {
	if s.listening || s.deaf || s.seat < 0 || s.futex == nil || wait.AreThreadsScarce() {
		return
	}
	select {
	case wait.Threads <- struct{}{}:
		s.listening, s.asleep = true, true
		s.listener.Add(1)
		go s.listen(s.seat)
	default:
	}
}

func (s *state) listen(seat int) {
	defer s.listener.Done()
	for listening := true; listening; {
		word := &s.mem.seats[seat].renewed
		err := s.futex.Wait(word, word.Load()&^rung, time.Minute)
		s.locked(func() {
			s.asleep, s.deaf = false, err != nil
			s.serve()
			seat, listening = s.seat, s.seat >= 0 && !s.deaf
			s.listening, s.asleep = listening, listening
		})
	}
	<-wait.Threads
}

// showTicket renews this process's seat, after taking one if need be.
func (s *state) showTicket(ticket uint32) {
	now := wallClock()
	for i, err := 0, error(nil); s.seat < 0 && i < seats && err == nil; i++ { // If locks fail, admit says so.
		locked := false
		if seat := &s.mem.seats[i]; seat.ticket.Load() == 0 || !seat.isRenewed(now) {
			locked, err = file.Sys.Lock(s.file, seatBytes+int64(i), 1)
		}
		if locked {
			s.seat = i
			raise(&s.mem.seatsUsed, i+1)
		}
	}
	if s.seat >= 0 {
		s.mem.seats[s.seat].renewed.Store(now)
		s.changeTicket(ticket)
	}
}

// changeTicket rings the first seat when ours gives up its place, as that seat may just have become first.
func (s *state) changeTicket(ticket uint32) {
	if old := s.mem.seats[s.seat].ticket.Swap(ticket); old != 0 && old != ticket {
		s.ringFirst()
	}
}

// leaveSeat wakes the listener if it is asleep. The seat then stays locked for that
// moment, so that no other process's renewal can undo the ring, unless atOnce is set.
func (s *state) leaveSeat(atOnce bool) {
	if s.recheck != nil {
		s.recheck.Stop()
	}
	if s.seat < 0 {
		return
	}
	s.changeTicket(0)
	if s.asleep {
		s.mem.seats[s.seat].ring(s.futex)
	}
	if atOnce || !s.asleep {
		file.Sys.Unlock(s.file, seatBytes+int64(s.seat), 1)
		s.seat = -1
	}
}

// ringFirst tells the first waiter, if it is in another process, to look again.
func (s *state) ringFirst() {
	var own uint32
	if s.seat >= 0 {
		own = s.mem.seats[s.seat].ticket.Load()
	}
	if first, _ := s.firstSeat(own); first != nil {
		first.ring(s.futex)
	}
}

// firstSeat returns the first of the other processes' seats that come before the
// given ticket, and how many those are. All come before the ticket 0.
func (s *state) firstSeat(before uint32) (first *seat, ahead int) {
	var now, oldest uint32
	var at int
	for i, used := 0, s.seatsInUse(); i < used; i++ {
		seat := &s.mem.seats[i]
		ticket := seat.ticket.Load()
		if ticket == 0 || i == s.seat || before != 0 && !isTicketBefore(ticket, before) {
			continue
		}
		if now == 0 { // Reading the clock would slow a pool that has no waiters.
			now = wallClock()
		}
		if seat.isRenewed(now) {
			ahead++
			if first == nil || isTicketBefore(ticket, oldest) {
				first, oldest, at = seat, ticket, i
			}
		}
	}
	if first == nil || s.isAnyTaken(span{at, at + 1}) {
		return first, ahead
	}
	first.ticket.CompareAndSwap(oldest, 0) // Its waiter has died.
	return s.firstSeat(before)
}

// seatsInUse returns a number that all taken seats are below. The lowest free seat is
// always taken, so after a long queue has gone, one question can rule out all the high ones.
func (s *state) seatsInUse() int {
	const few = 256 // Reading this many costs about as much as the question.
	used := load(&s.mem.seatsUsed, seats)
	if used > few && !s.isAnyTaken(span{few, used}) {
		return few
	}
	return used
}

func (s *state) isAnyTaken(seats span) bool {
	_, _, taken := (system{}).findLock(s.file, seatBytes, seats)
	return taken
}

func (s *state) countWaiting() int {
	n := base.Min(s.waiters.Len(), 1)
	for i, used := 0, s.seatsInUse(); i < used; i++ {
		if i != s.seat && s.mem.seats[i].ticket.Load() != 0 && s.isAnyTaken(span{i, i + 1}) {
			n++
		}
	}
	return n
}
