//go:build sema_permits && sema

package sema

import (
	"container/list"
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// The queue for permits.
//
// Every waiter draws a ticket. A process's waiters line up in Go, and the first
// of them takes a seat in the pool's memory and shows its ticket there. The seat
// with the oldest ticket goes next, so the order holds across processes.
//
// A seat is held by a lock on a byte, so a dead waiter's seat is seen to be free.
// A stopped process keeps its locks, so a waiter must also renew its seat.

const (
	poolSeats = 4096 // More processes than this can wait, but they wait for a seat first.

	// poolRecheck is how often a waiter looks for itself, since a death rings no bell.
	poolRecheck = 100 * time.Millisecond

	// poolPollPeriod takes the place of poolRecheck when there are no bells.
	poolPollPeriod = 5 * time.Millisecond

	// poolLease is how many milliseconds a seat counts for after it was renewed.
	poolLease = 700
)

type poolSeat struct {
	ticket  atomic.Uint32 // 0 if no one is waiting here
	renewed atomic.Uint32 // by poolNow
}

// poolNow returns the wall clock in wrapping milliseconds. No other clock reads
// alike in every container. If it is reset, the order may suffer for a moment.
func poolNow() uint32 { return uint32(time.Now().UnixMilli()) }

// liveTicket returns the seat's ticket, or 0 if it has none or has not been renewed.
func (seat *poolSeat) liveTicket() uint32 {
	if ticket := seat.ticket.Load(); ticket != 0 {
		if age := int32(poolNow() - seat.renewed.Load()); -poolLease < age && age < poolLease {
			return ticket
		}
	}
	return 0
}

// isTicketBefore compares two tickets, allowing for the counter to wrap round.
func isTicketBefore(a, b uint32) bool { return int32(a-b) < 0 }

type poolWaiter struct {
	pool      *Pool
	ticket    uint32
	place     *list.Element // in waiters
	first     chan struct{} // closed when it is this process's first waiter
	interrupt func()

	ended  bool // its handle has taken it out of the queue
	permit *Permit
	err    error // ErrBusy until the wait is over
}

func (p *poolHandle) acquire(ctx context.Context, pool *Pool) (*Permit, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	permit, err := p.admit(pool, nil)
	if errors.Is(err, ErrBusy) {
		if permit, err = p.wait(ctx, pool); err != nil && errors.Is(err, ctx.Err()) {
			return nil, err
		}
	}
	return permit, poolError("acquire", p.use.path, err)
}

// wait queues for a permit. It is called with mu held, and lets go of it while it sleeps.
func (p *poolHandle) wait(caller context.Context, pool *Pool) (*Permit, error) {
	if inSynctest() {
		return nil, errSemInSynctest
	}
	ctx, interrupt := context.WithCancel(caller)
	defer interrupt()
	w := &poolWaiter{pool: pool, first: make(chan struct{}), interrupt: interrupt, err: ErrBusy}
	for w.ticket == 0 {
		w.ticket = p.mem.tickets.Add(1)
	}
	if w.place = p.waiters.PushBack(w); p.waiters.Len() > 1 {
		p.mu.Unlock()
		select {
		case <-w.first:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	// A timer does the rechecks, because each return from a sleep in the kernel
	// keeps Go's monitor thread busy for far longer than a look takes.
	var recheck *time.Timer
	recheck = time.AfterFunc(poolRecheck, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if w.ended || w.try(caller) {
			interrupt()
		} else {
			recheck.Reset(poolRecheck)
		}
	})
	defer recheck.Stop()
	for rung := false; !w.ended; rung = p.listen(ctx, rung) {
		if w.try(caller) {
			// Another permit may be free too, or this waiter may have used up a ring.
			if p.dequeue(w); w.permit == nil || p.mem.size.Load() > 1 {
				p.ringFirst()
			}
			return w.permit, w.err
		}
	}
	return nil, p.check()
}

// try looks for a permit, and reports whether the wait is over.
func (w *poolWaiter) try(ctx context.Context) bool {
	if errors.Is(w.err, ErrBusy) {
		if w.err = ctx.Err(); w.err == nil {
			w.pool.impl.showTicket(w.ticket)
			w.permit, w.err = w.pool.impl.admit(w.pool, w)
		}
	}
	return !errors.Is(w.err, ErrBusy)
}

// showTicket renews this process's seat, after taking one if need be.
func (s *poolState) showTicket(ticket uint32) {
	for i := 0; s.seat < 0 && i < poolSeats; i++ {
		if s.mem.seats[i].liveTicket() == 0 {
			if locked, _ := s.file.lockBytes(poolSeatBytes+int64(i), 1); locked { // If locks fail, admit says so.
				s.seat = i
				poolRaise(&s.mem.seatsUsed, i+1)
			}
		}
	}
	if s.seat >= 0 {
		s.mem.seats[s.seat].renewed.Store(poolNow())
		s.mem.seats[s.seat].ticket.Store(ticket)
	}
}

// dequeue takes w out of the queue, and gives its seat to this process's next waiter.
func (s *poolState) dequeue(w *poolWaiter) {
	wasFirst := s.waiters.Front() == w.place
	s.waiters.Remove(w.place)
	switch next := s.waiters.Front(); {
	case next != nil && wasFirst:
		s.showTicket(next.Value.(*poolWaiter).ticket)
		close(next.Value.(*poolWaiter).first)
	case next == nil && s.seat >= 0:
		s.mem.seats[s.seat].ticket.Store(0)
		s.file.unlockBytes(poolSeatBytes+int64(s.seat), 1)
		s.seat = -1
	}
}

// firstSeat returns the seat with the oldest live ticket, or -1 if there is none.
func (s *poolState) firstSeat() (seat int, ticket uint32) {
	seat = -1
	for i, used := 0, poolLoad(&s.mem.seatsUsed, poolSeats); i < used; i++ {
		if t := s.mem.seats[i].liveTicket(); t != 0 && (seat < 0 || isTicketBefore(t, ticket)) {
			seat, ticket = i, t
		}
	}
	return seat, ticket
}

// isAnyoneAhead reports whether a live waiter came before w, or before now if w is nil.
func (s *poolState) isAnyoneAhead(w *poolWaiter) bool {
	if w == nil && s.waiters.Len() > 0 {
		return true
	}
	for {
		seat, ticket := s.firstSeat()
		if seat < 0 || seat == s.seat || w != nil && isTicketBefore(w.ticket, ticket) {
			return false
		}
		if s.isTaken(seat) {
			return true
		}
		s.mem.seats[seat].ticket.CompareAndSwap(ticket, 0) // Its waiter has died.
	}
}

func (s *poolState) isTaken(seat int) bool {
	_, taken := s.file.findLock(poolSeatBytes+int64(seat), 1)
	return taken
}

func (s *poolState) countWaiting() (n int) {
	for i, used := 0, poolLoad(&s.mem.seatsUsed, poolSeats); i < used; i++ {
		if i != s.seat && s.mem.seats[i].ticket.Load() != 0 && s.isTaken(i) {
			n++
		}
	}
	return n + semMin(s.waiters.Len(), 1)
}
