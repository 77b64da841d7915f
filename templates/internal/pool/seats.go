package pool

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// The queue for permits, as other processes see it.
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

// showTicket renews this process's seat, after taking one if need be.
func (s *state) showTicket(ticket uint32) {
	now := wallClock()
	if s.seat < 0 {
		s.takeSeat(now)
	}
	if s.seat >= 0 {
		s.mem.seats[s.seat].renewed.Store(now)
		s.changeTicket(ticket)
	}
}

// takeSeat takes the lowest seat that is free, if there is one.
func (s *state) takeSeat(now uint32) {
	for i := range s.mem.seats {
		if seat := &s.mem.seats[i]; seat.ticket.Load() != 0 && seat.isRenewed(now) {
			continue
		}
		locked, err := file.Sys.Lock(s.file, seatBytes+int64(i), 1)
		if locked {
			s.seat = i
			raise(&s.mem.seatsUsed, i+1)
		}
		if locked || err != nil { // If locks fail, admit says so.
			return
		}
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
	if s.seat < 0 {
		return
	}
	s.changeTicket(0)
	if s.listener == asleep {
		// The bit may be set already, by a process that died before it sent the wake-up.
		word := &s.mem.seats[s.seat].renewed
		word.Store(word.Load() | rung)
		s.futex.Wake(word, math.MaxInt32)
	}
	if atOnce || s.listener != asleep || s.file.IsTruncated() {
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
	if first == nil || s.isLocked(seatBytes, span{at, at + 1}) {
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
	if used > few && !s.isLocked(seatBytes, span{few, used}) {
		return few
	}
	return used
}

// isLocked reports whether another process has locked any byte of r, which counts from the byte at from.
func (s *state) isLocked(from int64, r span) bool {
	_, _, found := system.findLock(s.file, from, r)
	return found
}

func (s *state) countWaiting() int {
	n := 0
	if s.first != nil {
		n++
	}
	for i, used := 0, s.seatsInUse(); i < used; i++ {
		if i != s.seat && s.mem.seats[i].ticket.Load() != 0 && s.isLocked(seatBytes, span{i, i + 1}) {
			n++
		}
	}
	return n
}
