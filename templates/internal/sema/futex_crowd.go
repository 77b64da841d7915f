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

// Programs from semaconf's first release ring no bell, and nor does a poster that
// dies. So a timer looks at a crowd too, and more often just after it finds a post.
const (
	futexScanSoonest = time.Millisecond
	futexScanLatest  = 100 * time.Millisecond
)

// A futexCrowd is this process's waiters on one set that found no thread free.
// They wait in Go, while one goroutine sleeps on the set's bell for them all.
type futexCrowd struct {
	file *semFile
	bell *futexBell

	mu      sync.Mutex
	members map[int]futexMember // by index; nil when no one is listening
}

type futexMember struct {
	slot   *futexSlot
	signal uint32 // what the slot's signal was when it fell asleep
	woken  chan struct{}
}

// sleepInCrowd is sleep without a thread. It reports that it did not sleep if
// too many other sets have crowds.
func (s *semState) sleepInCrowd(ctx context.Context) (slept, taken bool, err error) {
	slept = true
	taken, err = s.sleepWith(ctx, semRecheck, func(signal uint32, _ time.Duration) error {
		s.slot.crowded.Add(1)
		slept = s.crowd.await(s.index, futexMember{s.slot, signal, make(chan struct{})})
		s.slot.crowded.Add(^uint32(0))
		return nil
	})
	return slept, taken, err
}

// await returns once the member's signal has changed, as it also does for
// cancellation and Close. It reports false if there is no thread to listen with.
func (c *futexCrowd) await(index int, m futexMember) bool {
	c.mu.Lock()
	rung := c.bell.word.Load()
	if m.slot.signal.Load() != m.signal {
		c.mu.Unlock()
		return true
	}
	if c.members == nil {
		select {
		case futexListeners <- struct{}{}:
			c.members = map[int]futexMember{}
			go c.listen(rung, c.file.mapping)
		default:
			c.mu.Unlock()
			return false
		}
	}
	c.members[index] = m
	c.mu.Unlock()
	<-m.woken
	return true
}

// listen wakes members for each ring after the one heard, until none is left.
func (c *futexCrowd) listen(heard uint32, mapped *semMapping) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.scanNowAndThen()()
	for len(c.members) > 0 {
		c.mu.Unlock()
		runtime.Gosched() // A member that has been woken can run on this thread at once.
		if futexWait(&c.bell.word, heard, semRecheck) != nil {
			time.Sleep(futexScanSoonest) // If the call is refused, this loop polls.
		}
		c.mu.Lock()
		if now := c.bell.word.Load(); now-now%futexOneRing == heard-heard%futexOneRing+futexOneRing {
			heard = now
			c.wake(int(now % futexOneRing))
		} else if now != heard { // There were several rings, and only the last is on record.
			heard = now
			c.scan()
		}
	}
	c.members = nil
	<-futexListeners
	runtime.KeepAlive(mapped)
}

// scanNowAndThen starts the timer. It and stop are called with mu held.
func (c *futexCrowd) scanNowAndThen() (stop func()) {
	var timer *time.Timer
	period, ended := futexScanSoonest, false
	timer = time.AfterFunc(period, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if ended {
			return
		}
		if period = semMin(period+period/4, futexScanLatest); c.scan() {
			period = futexScanSoonest
		}
		if timer.Reset(period); len(c.members) == 0 {
			c.bell.ring(0) // This lets the listener end.
		}
	})
	return func() {
		ended = true
		timer.Stop()
	}
}

// scan wakes each member that has a reason to wake, and reports whether there was one.
func (c *futexCrowd) scan() (found bool) {
	for index, m := range c.members {
		if m.slot.signal.Load() != m.signal || m.slot.count.Load() != 0 {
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
