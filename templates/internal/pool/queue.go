package pool

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// This process's waiters, and what wakes them.

const (
	// A holder that dies or calls Exec wakes no one, so the first waiter also looks on a timer.
	// The pause between looks grows from firstLook to recheck, or to pollLimit if no futex can wake it.
	firstLook = time.Millisecond
	recheck   = 100 * time.Millisecond
	pollLimit = 5 * time.Millisecond

	// pollShare is added to pollLimit for each other pool that is polled, so that their total cost stays level.
	pollShare = 500 * time.Microsecond

	// lastMoments is about how long a busy machine takes to run a process that has been woken.
	lastMoments = 20 * time.Millisecond
)

// pollers counts the pools whose waiters in this process have no listener.
var pollers atomic.Int32

// A listenerState says what the listener is doing. That is the goroutine which sleeps on this process's queue entry.
type listenerState int

const (
	absent   listenerState = iota
	awake                  // it holds mu
	asleep                 // or about to sleep, or waiting for mu
	refused                // the system does not let it sleep
	stranded               // it cannot be woken, and is to release the file when its sleep ends
)

type waiter struct {
	request
	ctx      context.Context
	deadline time.Time     // the context's, or zero
	moved    time.Duration // when the number ahead of it last changed, by wait.Clock

	isQueued   bool
	prev, next *waiter

	done   chan struct{} // gets a value once it has been served or refused
	permit *Permit
	err    error
}

// spareWaiters saves allocations when many goroutines time out and retry. A goroutine that
// had to help the garbage collector while it held mu would hold up every permit.
var spareWaiters = sync.Pool{New: func() any { return &waiter{done: make(chan struct{}, 1)} }}

func newWaiter(ctx context.Context, r request) *waiter {
	w := spareWaiters.Get().(*waiter)
	w.request, w.ctx, w.moved, w.err = r, ctx, wait.Clock(), ErrBusy
	w.deadline, _ = ctx.Deadline()
	return w
}

func (w *waiter) recycle() {
	*w = waiter{done: w.done}
	spareWaiters.Put(w)
}

// hasGivenUp checks the deadline as well as the context. A context is done only once
// its timer has run, which can be much later when there are thousands of them.
func (w *waiter) hasGivenUp() bool { return w.ctx.Err() != nil || wait.SleepLimit(w.ctx, renewal) == 0 }

func (s *state) enqueue(w *waiter) {
	if w.prev = s.last; s.last == nil {
		s.first = w
	} else {
		s.last.next = w
	}
	s.last, w.isQueued = w, true
	w.pool.handle.waiting++
}

func (s *state) dequeue(w *waiter) {
	if w.prev == nil {
		s.first = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		s.last = w.prev
	} else {
		w.next.prev = w.prev
	}
	w.prev, w.next, w.isQueued = nil, nil, false
	w.pool.handle.waiting--
}

// finish ends a wait. The waiter must not be used afterwards, as its goroutine goes on at once.
func (s *state) finish(w *waiter) {
	s.dequeue(w)
	defer func() { w.done <- struct{}{} }() // This runs even if the file turns out to be truncated.
	if s.first == nil && s.entry >= 0 {
		s.changeTicket(0) // Other processes must not give way to a call that has returned.
	}
}

func (p *Pool) acquire(ctx context.Context, n int) (permit *Permit, err error) {
	s, r := p.handle, request{pool: p, n: n}
	var w *waiter
	s.lockedInTurn(func() {
		if w != nil { // The file was truncated, so locked has dismissed the waiter and called this again.
			return
		}
		if permit, err = s.admit(&r); !errors.Is(err, ErrBusy) {
			return
		}
		if wait.InSynctest() {
			err = wait.ErrInSynctest
			return
		}
		for r.ticket == 0 {
			r.ticket = s.mem.tickets.Add(1)
		}
		w, s.heaviest = newWaiter(ctx, r), larger(s.heaviest, n)
		if s.enqueue(w); w == s.first {
			s.serve()
		}
	})
	if w == nil {
		return permit, err
	}
	defer w.recycle()
	return s.await(w)
}

// await returns once w has been served or refused, or has given up.
func (s *state) await(w *waiter) (*Permit, error) {
	select {
	case <-w.done:
	case <-w.ctx.Done():
		s.lockedInTurn(func() { s.withdraw(w) })
		if len(w.done) > 0 { // It was served first.
			<-w.done
		}
	}
	if errors.Is(w.err, ErrBusy) {
		return nil, w.ctx.Err()
	}
	return w.permit, w.err
}

// withdraw takes out a waiter that has given up. Many may give up in quick succession, and
// telling the other processes of each would cost a system call. So the timer is set to
// fire at once, and tells them of all that have left by then.
func (s *state) withdraw(w *waiter) {
	wasFirst := w == s.first
	if w.isQueued {
		s.dequeue(w)
	}
	if s.first == nil {
		s.serve()
	} else if wasFirst && !s.isDue {
		s.isDue = true
		s.recheck.Reset(0)
	}
}

// serve gives permits to this process's waiters in order, as far as it can, and
// arranges to be called again. Any goroutine may call it. So a waiter whose time
// is up delays no one, even if its own goroutine is slow to run.
func (s *state) serve() {
	s.isDue = false
	if s.first != nil {
		if size := load(&s.mem.size, base.MaxLen); 0 < size && size < s.heaviest {
			s.dismissWaiters()
		}
	}
	for w := s.first; w != nil; w = s.first {
		if w.hasGivenUp() {
			s.dequeue(w)
		} else if s.serveFirst(w) {
			s.finish(w)
		} else {
			return
		}
	}
	if s.recheck != nil {
		s.recheck.Stop()
	}
	s.setPolling(false)
	s.leaveEntry(false)
}

// serveFirst reports whether w's wait is over.
func (s *state) serveFirst(w *waiter) bool {
	if s.recheck == nil {
		s.recheck = time.AfterFunc(renewal, func() { s.locked(s.serve) })
	}
	s.showTicket(s.ticketToShow())
	wasAhead := w.ahead
	if w.permit, w.err = s.admit(&w.request); !errors.Is(w.err, ErrBusy) {
		return true
	}
	if w.ahead != wasAhead {
		w.moved = wait.Clock()
	}
	s.startListener()
	s.setPolling(s.listener != awake && s.listener != asleep)
	s.recheck.Reset(s.pauseFor(w))
	return false
}

// ticketToShow returns the ticket of the first waiter that is not about to time out, or
// failing that of the first waiter. One that is about to time out would be gone before this
// process had been woken for it. With many such waiters, the processes would keep waking
// each other, and none would take a permit.
func (s *state) ticketToShow() uint32 {
	if s.first.next == nil {
		return s.first.ticket
	}
	soon := time.Now().Add(lastMoments)
	for w := s.first; w != nil; w = w.next {
		if w.deadline.IsZero() || w.deadline.After(soon) {
			return w.ticket
		}
	}
	return s.first.ticket
}

func (s *state) setPolling(polls bool) {
	if polls && !s.isPoller {
		pollers.Add(1)
	} else if !polls && s.isPoller {
		pollers.Add(-1)
	}
	s.isPoller = polls
}

func (s *state) pauseFor(w *waiter) time.Duration {
	now := wait.Clock()
	// Renewals fall at the same moments as the watcher's looks, so that an idle process wakes once for both.
	untilRenewal := renewal - now%renewal
	switch {
	case s.hasMoreToSee(&w.request):
		return 0
	case s.isPoller: // The kth in the queue cannot be served for k turns, so it pauses k times as long.
		longest := pollLimit + time.Duration(pollers.Load()-1)*pollShare
		return base.Min(time.Duration(w.ahead+1)*wait.Pause(4*firstLook+now-w.moved, longest), untilRenewal)
	case w.ahead == 0:
		return wait.Pause(4*firstLook+now-w.moved, recheck)
	}
	return untilRenewal
}

// dismissWaiters ends the waits that can no longer succeed.
func (s *state) dismissWaiters() {
	heaviest := 0
	for w := s.first; w != nil; {
		next := w.next
		if err := w.refusal(); err != nil {
			w.err = err
			s.finish(w)
		} else {
			heaviest = larger(heaviest, w.n)
		}
		w = next
	}
	s.heaviest = heaviest
}

// dismissOwn ends the waits of a handle that has ended. It walks the queue only if the handle has waiters.
func (p *handle) dismissOwn() {
	if p.waiting > 0 {
		p.dismissWaiters()
		p.serve()
	}
}

// startListener starts the listener, if there is a futex and a thread to spare.
func (s *state) startListener() {
	if s.listener != absent || s.entry < 0 || s.futex == nil || wait.AreThreadsScarce() {
		return
	}
	word := &s.mem.entries[s.entry].renewed
	value := word.Load() &^ notified
	select {
	case wait.Threads <- struct{}{}:
		s.listener = asleep
		go s.listen(word, value)
	default:
	}
}

// listen is the listener. It sleeps while word has the given value and then calls serve,
// again and again, until this process has left its queue entry.
func (s *state) listen(word *atomic.Uint32, value uint32) {
	defer func() { <-wait.Threads }()
	for word != nil {
		err := s.futex.Wait(word, value, time.Minute)
		s.locked(func() {
			if word = nil; s.listener == stranded {
				s.file.Release()
				return
			}
			s.listener = awake
			s.serve()
			switch {
			case s.entry < 0:
				s.listener = absent
			case err != nil:
				s.listener = refused
			default:
				value = s.mem.entries[s.entry].renewed.Load() &^ notified
				word, s.listener = &s.mem.entries[s.entry].renewed, asleep
			}
		})
	}
}

// releaseFile waits for the listener to end, since that uses the mapping. No call
// can wake one that sleeps on a truncated file, so the file is then left to it.
func (s *state) releaseFile() {
	began := wait.Clock()
	for done := false; ; time.Sleep(wait.Pause(wait.Clock()-began, time.Millisecond)) {
		s.locked(func() {
			s.leaveEntry(false)
			switch {
			case s.listener != asleep:
				s.file.Release()
				done = true
			case s.file.IsTruncated():
				s.dropStaleNames()
				s.listener, done = stranded, true
			}
		})
		if done {
			return
		}
	}
}
