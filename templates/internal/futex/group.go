package futex

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A poster that dies may not have notified the group futex. So the listener also scans
// the members of its group on a timer, and more often just after a scan has found a post.
const (
	scanSoonest = time.Millisecond
	scanShare   = 5 * time.Microsecond   // This is added for each member, so that scans take a small part of the time.
	scanLatest  = 250 * time.Millisecond // Each return from the kernel keeps Go's monitor thread busy for a while.
)

// A group is a waiter group: this process's waiters on one set that found no thread free.
// They wait in Go, while one goroutine, the listener, sleeps on the group futex for them all.
type group struct {
	futex   groupFutex
	mu      sync.Mutex
	members map[int]member // by index; nil when no one is listening
}

type member struct {
	slot   *slot
	signal uint32 // what the slot's signal was when it fell asleep
	woken  chan struct{}
}

// SleepInGroup is one round of waiting in the set's group. It does not sleep if there is no thread for a listener.
func (s *semaphore) SleepInGroup(ctx context.Context) (slept, taken bool, err error) {
	slept = true
	taken, err = set.Do(s.Semaphore, func() (bool, error) {
		return s.sleepWith(ctx, recheck, func(signal uint32, _ time.Duration) error {
			s.slot.grouped.Add(1)
			slept = s.awaitNotification(ctx, signal)
			s.slot.grouped.Add(^uint32(0))
			return nil
		})
	})
	return slept, taken, err
}

// awaitNotification returns once the slot's signal has changed or ctx is done.
// It reports false if there is no thread to listen with.
func (s *semaphore) awaitNotification(ctx context.Context, signal uint32) bool {
	g := s.group
	g.mu.Lock()
	defer g.mu.Unlock()
	seen := g.futex.word.Load()
	if s.slot.signal.Load() != signal {
		return true
	}
	if g.members == nil {
		select {
		case wait.Threads <- struct{}{}:
			g.members = map[int]member{}
			s.Enter() // The listener uses the mapping, so it counts as a call.
			go s.listen(seen)
		default:
			return false
		}
	}
	woken := make(chan struct{})
	g.members[s.Index] = member{s.slot, signal, woken}
	g.mu.Unlock()
	select {
	case <-woken:
	case <-ctx.Done():
	}
	g.mu.Lock()
	delete(g.members, s.Index)
	return true
}

// listen is the listener. Until the group is empty, it wakes a member for each
// notification that has come since the group futex had the value seen.
func (s *semaphore) listen(seen uint32) {
	defer s.Leave()
	g, futex := s.group, s.group.futex
	lastFind := wait.Clock()
	nextScan := lastFind + scanSoonest
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.members) > 0 {
		g.mu.Unlock()
		runtime.Gosched() // A member that has been woken can run on this thread at once.
		// Without a futex, the wait reads the word itself.
		s.Set.File.Shield(func() {
			if limit := nextScan - wait.Clock(); limit > 0 && futex.calls.Wait(futex.word, seen, limit) != nil {
				time.Sleep(scanSoonest) // If the call is refused, this loop polls.
			}
		})
		g.mu.Lock()
		now := wait.Clock()
		isWhole := s.Set.File.Shield(func() {
			before := seen
			if seen = futex.word.Load(); !futex.replay(before, seen, g.wake) {
				g.scan()
			}
			if now >= nextScan {
				if g.scan() {
					lastFind = now
				}
				nextScan = now + scanSoonest + base.Min(time.Duration(len(g.members))*scanShare+(now-lastFind)/4, scanLatest-scanSoonest)
			}
		})
		if !isWhole || s.Set.State() != nil {
			for index := range g.members {
				g.wake(index)
			}
		}
	}
	g.members = nil
	<-wait.Threads
}

// scan wakes each member that has a reason to wake, and reports whether there was one.
func (g *group) scan() (found bool) {
	for index, m := range g.members {
		if m.slot.signal.Load() != m.signal || m.slot.count.Load() != 0 {
			g.wake(index)
			found = true
		}
	}
	return found
}

func (g *group) wake(index int) {
	if m, ok := g.members[index]; ok {
		delete(g.members, index)
		close(m.woken)
	}
}
