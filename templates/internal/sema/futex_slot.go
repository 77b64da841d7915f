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
// dies between these steps, the others wake by themselves within futexRecheck, as
// they also do if the call that should wake them fails.
type futexSlot struct {
	count   atomic.Uint32 // the count, and the futexDead bit
	signal  atomic.Uint32 // the futex word: a sequence number, and the futexArmed bit
	waiters atomic.Uint32 // waiters, including any that died while they waited
	crowded atomic.Uint32 // those of them that listen for the bell; see futexCrowd
	starved atomic.Uint32 // those of them that newcomers must not overtake
	bell    futexBell     // used only in a set's first slot
}

const (
	futexArmed = 1

	// A wake-up that is not for a post adds futexInterrupt to the signal. A post
	// adds far less, so a waiter can tell which it was.
	futexInterrupt = 1 << 16

	// futexDead marks the count of a removed set. Calls that are already under way
	// see it there, and so do builds that look nowhere else.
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

// futexUpdate replaces a word by change(word).
func futexUpdate(word *atomic.Uint32, change func(n uint32) uint32) {
	for n := word.Load(); !word.CompareAndSwap(n, change(n)); {
		n = word.Load()
	}
}

// trim takes back what refused posts have added. Until it does, a count above
// MaxValue means MaxValue, so those posts have no effect on any other call.
func (f *futexSlot) trim() {
	futexUpdate(&f.count, func(n uint32) uint32 {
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

// wasPosted reports whether posts, and nothing else, have changed the signal since it was armed.
func (f *futexSlot) wasPosted(armed uint32) bool {
	change := f.signal.Load() - armed
	return 0 < change && change < futexInterrupt
}

// wake wakes a sleeper if any asked for it. The slot is number index in the bell's set.
func (f *futexSlot) wake(bell *futexBell, index int) {
	for v := f.signal.Load(); v&futexArmed != 0; v = f.signal.Load() {
		// Adding one clears the flag and carries into the sequence number.
		if f.signal.CompareAndSwap(v, v+1) {
			f.ringIfCrowded(bell, index)
			futexWake(&f.signal, 1)
			return
		}
	}
}

// wakeAll makes every waiter in every process look again at why it waits.
// It ignores futexArmed, which is clear while a woken waiter is on its way.
func (f *futexSlot) wakeAll(bell *futexBell, index int) {
	if f.waiters.Load() != 0 {
		f.signal.Add(futexInterrupt)
		f.ringIfCrowded(bell, index)
		futexWake(&f.signal, math.MaxInt32)
	}
}

func (f *futexSlot) ringIfCrowded(bell *futexBell, index int) {
	if f.crowded.Load() != 0 {
		bell.ring(index)
	}
}

// A futexBell is a futex word for a whole set. Its low bits hold the index that
// was last rung for, and the rest count the rings.
type futexBell struct{ word atomic.Uint32 }

const futexOneRing = 1 << 20 // No index is this high.

func futexUnpackBell(word uint32) (rings uint32, index int) {
	return word / futexOneRing, int(word % futexOneRing)
}

func (b *futexBell) ring(index int) {
	futexUpdate(&b.word, func(word uint32) uint32 {
		rings, _ := futexUnpackBell(word)
		return (rings+1)*futexOneRing + uint32(index)
	})
	futexWake(&b.word, math.MaxInt32)
}
