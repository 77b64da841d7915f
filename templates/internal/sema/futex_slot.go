//go:build sema_futex

package sema

import (
	"math"
	"sync/atomic"
)

// futexSlot is the shared state of one semaphore.
//
// A waiter sets futexArmed, looks at the count, and sleeps unless signal has
// changed. A poster raises the count and then looks at futexArmed. So either
// the waiter sees the count or the poster sees the flag.
//
// The poster clears the flag as it wakes a waiter. Later posters then make no
// system call, and a waiter that has died costs only that one call. Since the
// flag is now clear, each waiter that leaves must set it again for any that
// remain, and must wake the next if the count is still positive. If a process
// dies between these steps, the others wake by themselves within semRecheck.
type futexSlot struct {
	count   atomic.Uint32 // the count, and the futexDead bit
	signal  atomic.Uint32 // the futex word: a sequence number, and the futexArmed bit
	waiters atomic.Uint32 // waiters, including any that died while they waited
}

const (
	futexArmed = 1

	// futexDead marks the count of a removed set,
	// so that the fast paths have only one word to look at.
	futexDead = 1 << 31
)

func (f *futexSlot) take() bool {
	for {
		n := f.count.Load()
		if int32(n) <= 0 {
			return false
		}
		if f.count.CompareAndSwap(n, semMin(n, backendMaxValue)-1) {
			return true
		}
	}
}

// update replaces the count by change(count).
func (f *futexSlot) update(change func(n uint32) uint32) {
	for {
		if n := f.count.Load(); f.count.CompareAndSwap(n, change(n)) {
			return
		}
	}
}

// trim takes back what refused posts have added. Until it does, a count above
// MaxValue means MaxValue, so those posts have no effect on any other call.
func (f *futexSlot) trim() {
	f.update(func(n uint32) uint32 {
		if n >= futexDead {
			return futexDead
		}
		return semMin(n, backendMaxValue)
	})
}

// arm asks for a wake-up and returns the value to sleep on.
func (f *futexSlot) arm() uint32 {
	for {
		v := f.signal.Load()
		if v&futexArmed != 0 || f.signal.CompareAndSwap(v, v|futexArmed) {
			return v | futexArmed
		}
	}
}

// wake wakes up to n sleepers if any asked for it.
func (f *futexSlot) wake(n int) error {
	for {
		v := f.signal.Load()
		if v&futexArmed == 0 {
			return nil
		}
		// Adding one clears the flag and carries into the sequence number.
		if f.signal.CompareAndSwap(v, v+1) {
			return futexWake(&f.signal, n)
		}
	}
}

// wakeAll makes every waiter in every process look again at why it waits.
// It ignores futexArmed, which is clear while a woken waiter is on its way.
func (f *futexSlot) wakeAll() {
	if f.waiters.Load() != 0 {
		f.signal.Add(2)
		_ = futexWake(&f.signal, math.MaxInt32) // If this fails, they still wake after semRecheck.
	}
}
