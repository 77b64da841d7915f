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
	c := s.group
	c.mu.Lock()
	defer c.mu.Unlock()
	seen := c.futex.word.Load()
	if s.slot.signal.Load() != signal {
		return true
	}
	if c.members == nil {
		select {
		case wait.Threads <- struct{}{}:
			c.members = map[int]member{}
			s.Enter() // The listener uses the mapping, so it counts as a call.
			go s.listen(seen)
		default:
			return false
		}
	}
	woken := make(chan struct{})
	c.members[s.Index] = member{s.slot, signal, woken}
	c.mu.Unlock()
	select {
	case <-woken:
	case <-ctx.Done():
	}
	c.mu.Lock()
	delete(c.members, s.Index)
	return true
}

// listen is the listener. Until the group is empty, it wakes a member for each
// notification that has come since the group futex had the value seen.
func (s *semaphore) listen(seen uint32) {
	defer s.Leave()
	c, futex := s.group, s.group.futex
	lastFind := wait.Clock()
	nextScan := lastFind + scanSoonest
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.members) > 0 {
		c.mu.Unlock()
		runtime.Gosched() // A member that has been woken can run on this thread at once.
		// Without a futex, the wait reads the word itself.
		s.Set.File.Shield(func() {
			if limit := nextScan - wait.Clock(); limit > 0 && futex.calls.Wait(futex.word, seen, limit) != nil {
				time.Sleep(scanSoonest) // If the call is refused, this loop polls.
			}
		})
		c.mu.Lock()
		now := wait.Clock()
		isWhole := s.Set.File.Shield(func() {
			before := seen
			if seen = futex.word.Load(); !futex.replay(before, seen, c.wake) {
				c.scan()
			}
			if now >= nextScan {
				if c.scan() {
					lastFind = now
				}
				nextScan = now + scanSoonest + base.Min(time.Duration(len(c.members))*scanShare+(now-lastFind)/4, scanLatest-scanSoonest)
			}
		})
		if !isWhole || s.Set.State() != nil {
			for index := range c.members {
				c.wake(index)
			}
		}
	}
	c.members = nil
	<-wait.Threads
}

// scan wakes each member that has a reason to wake, and reports whether there was one.
func (c *group) scan() (found bool) {
	for index, m := range c.members {
		if m.slot.signal.Load() != m.signal || m.slot.count.Load() != 0 {
			c.wake(index)
			found = true
		}
	}
	return found
}

func (c *group) wake(index int) {
	if m, ok := c.members[index]; ok {
		delete(c.members, index)
		close(m.woken)
	}
}
