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
	count   atomic.Uint32 // the count, and the dead bit
	signal  atomic.Uint32 // the futex word: a sequence number, and the armed bit
	waiters atomic.Uint32 // waiters, including any that died while they waited
	crowded atomic.Uint32 // those of them that listen for the bell; see crowd
	starved atomic.Uint32 // those of them that newcomers must not overtake
	bell    atomic.Uint32 // the set's bell in its first slot, and the bell's log in the next
}

const (
	armed = 1

	// A wake-up that is not for a post adds this to the signal. A post
	// adds far less, so a waiter can tell which it was.
	interrupt = 1 << 16

	// This bit marks the count of a removed set, for calls that are already under way.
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

// wake wakes a sleeper if any asked for it. The slot is number index in the bell's set.
func (f *slot) wake(bell bell, index int) {
	for v := f.signal.Load(); v&armed != 0; v = f.signal.Load() {
		// Adding one clears the flag and carries into the sequence number.
		if f.signal.CompareAndSwap(v, v+1) {
			f.ringIfCrowded(bell, index)
			bell.calls.Wake(&f.signal, 1)
			return
		}
	}
}

// wakeAll makes every waiter in every process look again at why it waits.
// It ignores the flag armed, which is clear while a woken waiter is on its way.
func (f *slot) wakeAll(bell bell, index int) {
	if f.waiters.Load() != 0 {
		f.signal.Add(interrupt)
		f.ringIfCrowded(bell, index)
		bell.calls.Wake(&f.signal, math.MaxInt32)
	}
}

func (f *slot) ringIfCrowded(bell bell, index int) {
	if f.crowded.Load() != 0 {
		bell.ring(index)
	}
}

// A line is a slot and the room after it.
type line struct {
	slot
	_ [file.LineSize - unsafe.Sizeof(slot{})]byte
}

// A bell is a futex word for a whole set. Its low bits hold the index that was last
// rung for, and the rest count the rings. Each ring first copies the word into the log,
// so a listener that has slept through several need not look at its whole crowd.
type bell struct {
	word  *atomic.Uint32
	log   []line
	calls wait.Futex
}

const (
	oneRing   = 1 << 20 // No index is this high.
	logLength = 2048    // This is half of the rings that the word can count.
)

// entry returns the place in the log for a value of the word.
func (b bell) entry(word uint32) *atomic.Uint32 {
	return &b.log[int(word/oneRing)%len(b.log)].bell
}

func (b bell) ring(index int) {
	update(b.word, func(word uint32) uint32 {
		if len(b.log) > 0 {
			b.entry(word).Store(word)
		}
		return (word/oneRing+1)*oneRing + uint32(index)
	})
	b.calls.Wake(b.word, math.MaxInt32)
}

// replay calls wake for each ring after the word was heard, up to when it was now. It
// reports false unless the log leads back to just the word that was heard: the log may
// have been overwritten, the count may have gone round, and earlier builds keep no log.
func (b bell) replay(heard, now uint32, wake func(index int)) bool {
	if (now-oneRing)/oneRing == heard/oneRing { // A single ring needs no log.
		wake(int(now % oneRing))
		return true
	}
	word := now
	for word/oneRing != heard/oneRing && len(b.log) > 0 {
		wake(int(word % oneRing))
		earlier := word - oneRing
		if word = b.entry(earlier).Load(); word/oneRing != earlier/oneRing {
			return false
		}
	}
	return word == heard
}
