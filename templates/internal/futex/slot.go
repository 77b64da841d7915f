package futex

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A slot is the shared state of one semaphore.
//
// A waiter sets the flag armed, looks at the count, and sleeps unless signal has
// changed. A poster raises the count and then looks at the flag. So either
// the waiter sees the count or the poster sees the flag.
//
// The poster clears the flag as it wakes a waiter. Later posters then make no
// system call, and a waiter that has died costs only that one call. Since the
// flag is now clear, each waiter that leaves must set it again for any that
// remain, and must wake the next if the count is still positive. If a process
// dies between these steps, the others wake by themselves within a second, as
// they also do if the call that should wake them fails.
type slot struct {
	count     atomic.Uint32 // the count, and the dead bit
	signal    atomic.Uint32 // the futex word: a sequence number, and the armed bit
	waiters   atomic.Uint32 // waiters, including any that died while they waited
	grouped   atomic.Uint32 // those of them that are in a waiter group
	starved   atomic.Uint32 // those of them that newcomers must not overtake
	groupWord atomic.Uint32 // the group futex in the set's first slot, and the wake log in those after it
}

const (
	armed = 1

	// A wake-up that is not for a post adds this to the signal. A post
	// adds far less, so a waiter can tell which it was.
	interrupt = 1 << 16

	// This bit is set in the count of a removed set, for calls that are already under way.
	dead = 1 << 31
)

func newSlot(value int) []byte {
	words := new([file.LineSize / 4]uint32)
	words[0] = uint32(value) // The count comes first in a slot.
	return (*[file.LineSize]byte)(unsafe.Pointer(words))[:]
}

func slotOf(f *file.File, i int) *slot {
	return (*slot)(unsafe.Pointer(&f.Mem[file.HeaderSize+i*file.LineSize]))
}

func (f *slot) takeQuickly() bool {
	// One comparison rules out zero, a dead set, and a count above MaxValue.
	n := f.count.Load()
	return n-1 < MaxValue && f.starved.Load() == 0 && f.count.CompareAndSwap(n, n-1)
}

func (f *slot) take() bool {
	for {
		n := f.count.Load()
		if int32(n) <= 0 {
			return false
		}
		if f.count.CompareAndSwap(n, base.Min(n, MaxValue)-1) {
			return true
		}
	}
}

// update replaces a word by change(word).
func update(word *atomic.Uint32, change func(n uint32) uint32) {
	for n := word.Load(); !word.CompareAndSwap(n, change(n)); {
		n = word.Load()
	}
}

// trim takes back what refused posts have added. Until it does, a count above
// MaxValue means MaxValue, so those posts have no effect on any other call.
func (f *slot) trim() {
	update(&f.count, func(n uint32) uint32 {
		if n >= dead {
			return dead
		}
		return base.Min(n, MaxValue)
	})
}

// arm asks for a wake-up and returns the value to sleep on.
func (f *slot) arm() uint32 {
	for {
		v := f.signal.Load()
		if v&armed != 0 || f.signal.CompareAndSwap(v, v|armed) {
			return v | armed
		}
	}
}

// wasPosted reports whether posts, and nothing else, have changed the signal since it was armed.
func (f *slot) wasPosted(before uint32) bool {
	change := f.signal.Load() - before
	return 0 < change && change < interrupt
}

// wake wakes a sleeper if any asked for it. The slot is number index in its set.
func (f *slot) wake(futex groupFutex, index int) {
	for v := f.signal.Load(); v&armed != 0; v = f.signal.Load() {
		// Adding one clears the flag and carries into the sequence number.
		if f.signal.CompareAndSwap(v, v+1) {
			f.notifyIfGrouped(futex, index)
			futex.calls.Wake(&f.signal, 1)
			return
		}
	}
}

// wakeAll makes every waiter in every process look again at why it waits.
// It ignores the flag armed, which is clear while a woken waiter is on its way.
func (f *slot) wakeAll(futex groupFutex, index int) {
	if f.waiters.Load() != 0 {
		f.signal.Add(interrupt)
		f.notifyIfGrouped(futex, index)
		futex.calls.Wake(&f.signal, math.MaxInt32)
	}
}

func (f *slot) notifyIfGrouped(futex groupFutex, index int) {
	if f.grouped.Load() != 0 {
		futex.notify(index)
	}
}

// A line is a slot and the room after it.
type line struct {
	slot
	_ [file.LineSize - unsafe.Sizeof(slot{})]byte
}

// A groupFutex is the word that the listeners of a whole set sleep on. Its low bits hold the
// index of the semaphore that was last notified, and the rest count the notifications. Each
// notification first copies the old word into the wake log. So a listener that has slept
// through several can tell whom to wake, and need not scan its whole group.
type groupFutex struct {
	word  *atomic.Uint32
	log   []line
	calls wait.Futex
}

const (
	oneNotification = 1 << 20 // No index is this high.
	logLength       = 2048    // This is half of the notifications that the word can count.
)

// logEntry returns the place in the wake log for a value of the word.
func (g groupFutex) logEntry(word uint32) *atomic.Uint32 {
	return &g.log[int(word/oneNotification)%len(g.log)].groupWord
}

func (g groupFutex) notify(index int) {
	update(g.word, func(word uint32) uint32 {
		if len(g.log) > 0 {
			g.logEntry(word).Store(word)
		}
		return (word/oneNotification+1)*oneNotification + uint32(index)
	})
	g.calls.Wake(g.word, math.MaxInt32)
}

// replay calls wake for each notification between two values of the word, seen and now.
// It reports false, and the caller must scan, unless the wake log leads back exactly to seen.
// The log may have been overwritten, the count may have wrapped round, and the format
// allows a process to notify without writing the log.
func (g groupFutex) replay(seen, now uint32, wake func(index int)) bool {
	if (now-oneNotification)/oneNotification == seen/oneNotification { // A single notification needs no log.
		wake(int(now % oneNotification))
		return true
	}
	word := now
	for word/oneNotification != seen/oneNotification && len(g.log) > 0 {
		wake(int(word % oneNotification))
		earlier := word - oneNotification
		if word = g.logEntry(earlier).Load(); word/oneNotification != earlier/oneNotification {
			return false
		}
	}
	return word == seen
}
