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
// Every waiter draws a ticket. A process's waiters line up in Go, and the process shows
// the first one's ticket in a queue entry in the pool's memory. Only the process with the
// oldest ticket takes permits. So the order holds across processes, a waiter that needs
// many permits is never starved, and two such waiters never each hold a part.
//
// A process owns its entry by a lock on a byte, so a dead process's entry is seen to be free.
// A stopped process keeps its locks, so an entry counts only while its process keeps renewing it.

const (
	entries = 4096 // More processes than this can wait, but they wait for a queue entry first.

	// lease is how many milliseconds a queue entry counts for after it was renewed.
	lease = 700

	// renewal is the longest time between renewals.
	renewal = 250 * time.Millisecond

	// notified is set in a queue entry's renewed word to ask its process to look again.
	notified = 1
)

// An entry is a waiting process's place in the queue.
type entry struct {
	ticket  atomic.Uint32 // 0 if no one is waiting here
	renewed atomic.Uint32 // by wallClock, and the notified bit; also the futex word
}

// wallClock returns the wall clock in wrapping milliseconds. No other clock reads
// alike in every container. If it is reset, the order may suffer for a moment.
func wallClock() uint32 { return uint32(time.Now().UnixMilli()) &^ notified }

func (e *entry) isRenewed(now uint32) bool {
	age := int32(now - e.renewed.Load())
	return -lease < age && age < lease
}

// notify asks the entry's process to look again, and wakes its listener. If the word
// changes meanwhile, that process is about to look anyway.
func (e *entry) notify(futex wait.Futex) {
	if old := e.renewed.Load(); old&notified == 0 && e.renewed.CompareAndSwap(old, old|notified) && futex != nil {
		futex.Wake(&e.renewed, math.MaxInt32)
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

// showTicket renews this process's entry, after taking one if need be.
func (s *state) showTicket(ticket uint32) {
	now := wallClock()
	if s.entry < 0 {
		s.takeEntry(now)
	}
	if s.entry >= 0 {
		s.mem.entries[s.entry].renewed.Store(now)
		s.changeTicket(ticket)
	}
}

// takeEntry takes the lowest entry that is free, if there is one.
func (s *state) takeEntry(now uint32) {
	for i := range s.mem.entries {
		if entry := &s.mem.entries[i]; entry.ticket.Load() != 0 && entry.isRenewed(now) {
			continue
		}
		locked, err := file.Sys.Lock(s.file, entryBytes+int64(i), 1)
		if locked {
			s.entry = i
			raise(&s.mem.entriesUsed, i+1)
		}
		if locked || err != nil { // If locks fail, admit says so.
			return
		}
	}
}

// changeTicket shows a new ticket, or 0 for none. Giving up the old one may have made
// another process first, so that process is notified.
func (s *state) changeTicket(ticket uint32) {
	if old := s.mem.entries[s.entry].ticket.Swap(ticket); old != 0 && old != ticket {
		s.notifyFirst()
	}
}

// leaveEntry gives up this process's entry, and wakes the listener if it is asleep. Unless
// atOnce is set, the entry stays locked until the listener has woken. Otherwise another
// process could take it and, by renewing it, clear the notified bit too soon.
func (s *state) leaveEntry(atOnce bool) {
	if s.entry < 0 {
		return
	}
	s.changeTicket(0)
	if s.listener == asleep {
		// The bit may be set already, by a process that died before it sent the wake-up.
		word := &s.mem.entries[s.entry].renewed
		word.Store(word.Load() | notified)
		s.futex.Wake(word, math.MaxInt32)
	}
	if atOnce || s.listener != asleep || s.file.IsTruncated() {
		file.Sys.Unlock(s.file, entryBytes+int64(s.entry), 1)
		s.entry = -1
	}
}

// notifyFirst tells the first waiter, if it is in another process, to look again.
func (s *state) notifyFirst() {
	var own uint32
	if s.entry >= 0 {
		own = s.mem.entries[s.entry].ticket.Load()
	}
	if first, _ := s.firstEntry(own); first != nil {
		first.notify(s.futex)
	}
}

// firstEntry looks at the other processes' entries whose tickets are older than before, or at all
// of them if before is 0. It returns the one with the oldest ticket, and how many there are.
func (s *state) firstEntry(before uint32) (first *entry, ahead int) {
	var now, oldest uint32
	var at int
	for i, used := 0, s.entriesInUse(); i < used; i++ {
		entry := &s.mem.entries[i]
		ticket := entry.ticket.Load()
		if ticket == 0 || i == s.entry || before != 0 && !isTicketBefore(ticket, before) {
			continue
		}
		if now == 0 { // Reading the clock would slow a pool that has no waiters.
			now = wallClock()
		}
		if entry.isRenewed(now) {
			ahead++
			if first == nil || isTicketBefore(ticket, oldest) {
				first, oldest, at = entry, ticket, i
			}
		}
	}
	if first == nil || s.isLocked(entryBytes, span{at, at + 1}) {
		return first, ahead
	}
	first.ticket.CompareAndSwap(oldest, 0) // Its waiter has died.
	return s.firstEntry(before)
}

// entriesInUse returns a number that all taken entries are below. A process always takes the lowest
// free entry, so once a long queue has gone, one system call can rule out all the high ones.
func (s *state) entriesInUse() int {
	const few = 256 // Reading this many costs about as much as that call.
	used := load(&s.mem.entriesUsed, entries)
	if used > few && !s.isLocked(entryBytes, span{few, used}) {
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
	for i, used := 0, s.entriesInUse(); i < used; i++ {
		if i != s.entry && s.mem.entries[i].ticket.Load() != 0 && s.isLocked(entryBytes, span{i, i + 1}) {
			n++
		}
	}
	return n
}
