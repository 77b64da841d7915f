//go:build sema_futex

package sema

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// futexListeners rations the threads that listen for bells.
var futexListeners = make(chan struct{}, 8)

// A poster that dies rings no bell, and nor does one from an older build. So the
// listener also looks at its crowd, and more often just after that has found a post.
const (
	futexScanSoonest = time.Millisecond
	futexScanLatest  = 250 * time.Millisecond // Each return from the kernel keeps Go's monitor thread busy for a while.
)

// A futexCrowd is this process's waiters on one set that found no thread free.
// They wait in Go, while one goroutine sleeps on the set's bell for them all.
type futexCrowd struct {
	mu      sync.Mutex
	members map[int]futexMember // by index; nil when no one is listening
}

type futexMember struct {
	slot   *futexSlot
	signal uint32 // what the slot's signal was when it fell asleep
	woken  chan struct{}
}

// sleepInCrowd reports that it did not sleep if too many other sets have crowds.
func (s *semState) sleepInCrowd(ctx context.Context) (slept, taken bool, err error) {
	slept = true
	taken, err = semDo(s, func() (bool, error) {
		return s.sleepWith(ctx, futexRecheck, func(signal uint32, _ time.Duration) error {
			s.slot.crowded.Add(1)
			slept = s.awaitBell(ctx, signal)
			s.slot.crowded.Add(^uint32(0))
			return nil
		})
	})
	return slept, taken, err
}

// awaitBell returns once the slot's signal has changed or ctx is done.
// It reports false if there is no thread to listen with.
func (s *semState) awaitBell(ctx context.Context, signal uint32) bool {
	c := &s.set.crowd
	c.mu.Lock()
	defer c.mu.Unlock()
	heard := s.set.bell.word.Load()
	if s.slot.signal.Load() != signal {
		return true
	}
	if c.members == nil {
		select {
		case futexListeners <- struct{}{}:
			c.members = map[int]futexMember{}
			s.enter() // The listener uses the mapping, so it counts as a call.
			go s.listen(heard)
		default:
			return false
		}
	}
	woken := make(chan struct{})
	c.members[s.index] = futexMember{s.slot, signal, woken}
	c.mu.Unlock()
	select {
	case <-woken:
	case <-ctx.Done():
	}
	c.mu.Lock()
	delete(c.members, s.index)
	return true
}

// listen wakes members for each ring after the one heard, until none is left.
func (s *semState) listen(heard uint32) {
	defer s.leave()
	c, bell := &s.set.crowd, s.set.bell
	lastFind := semClock()
	nextScan := lastFind + futexScanSoonest
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.members) > 0 {
		c.mu.Unlock()
		runtime.Gosched() // A member that has been woken can run on this thread at once.
		if limit := nextScan - semClock(); limit > 0 && futexWait(&bell.word, heard, limit) != nil {
			time.Sleep(futexScanSoonest) // If the call is refused, this loop polls.
		}
		c.mu.Lock()
		before, _ := futexUnpackBell(heard)
		heard = bell.word.Load()
		rings, index := futexUnpackBell(heard)
		switch now := semClock(); {
		case now >= nextScan, s.set.state() != nil:
			if c.scan(s.set) {
				lastFind = now
			}
			nextScan = now + futexScanSoonest + semPause(now-lastFind, futexScanLatest-futexScanSoonest)
		case rings == before+1:
			c.wake(index)
		case rings != before: // There were several rings, and only the last is on record.
			c.scan(s.set)
		}
	}
	c.members = nil
	<-futexListeners
}

// scan wakes each member that has a reason to wake, and reports whether there was one.
func (c *futexCrowd) scan(set *semSet) (found bool) {
	ended := set.state() != nil
	for index, m := range c.members {
		if ended || m.slot.signal.Load() != m.signal || m.slot.count.Load() != 0 {
			c.wake(index)
			found = true
		}
	}
	return found
}

func (c *futexCrowd) wake(index int) {
	if m, ok := c.members[index]; ok {
		delete(c.members, index)
		close(m.woken)
	}
}
