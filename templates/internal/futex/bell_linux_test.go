//go:build !sema_protocol

package futex

import (
	"slices"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// fullTurn is the number of rings after which the bell's count repeats.
const fullTurn = 1 << 32 / oneRing

func newBell(t *testing.T, semaphores int) bell {
	set, _ := newSet(t, base.Config{Len: semaphores})
	return set.crowd().bell
}

// ringWithoutLog is a ring of a release that kept no log.
func ringWithoutLog(b bell, index int) {
	update(b.word, func(word uint32) uint32 { return (word/oneRing+1)*oneRing + uint32(index) })
}

// replayAfter makes n rings, each for an index of its own, and reports whether
// a listener could do without a scan. If so, it must have heard of just those.
func replayAfter(t *testing.T, b bell, n int, ring func(bell, int)) bool {
	t.Helper()
	heard := b.word.Load()
	var rung, woken []int
	for range n {
		index := int(b.word.Load()+1) % oneRing
		ring(b, index)
		rung = append(rung, index)
	}
	isWhole := b.replay(heard, b.word.Load(), func(index int) { woken = append(woken, index) })
	if slices.Reverse(woken); isWhole && !slices.Equal(woken, rung) {
		t.Fatalf("after %d rings from %#x, the log gave %d of them, or others, and asked for no scan", n, heard, len(woken))
	}
	return isWhole
}

func TestLogSparesAScanAsTheCountWraps(t *testing.T) {
	for semaphores, rings := range map[int]int{1: 1, 2: 1, 9: 7, 100: 3, 5000: logLength - 1} {
		b := newBell(t, semaphores)
		for done := 0; done < 3*fullTurn; done += rings {
			if !replayAfter(t, b, rings, bell.ring) {
				t.Fatalf("in a set of %d, %d rings after %d others needed a scan", semaphores, rings, done)
			}
		}
	}
}

// A listener may get no processor for as long as it takes to fill the log, or to go round the count.
func TestLogHidesNoRing(t *testing.T) {
	for _, semaphores := range []int{1, 2, 8, 5000} {
		b := newBell(t, semaphores)
		for _, rings := range []int{0, 2, 7, 8, logLength, logLength + 2, fullTurn - 1, fullTurn, fullTurn + 2, fullTurn + 100} {
			replayAfter(t, b, rings, bell.ring)
		}
	}
}

func TestPosterThatKeepsNoLog(t *testing.T) {
	for _, earlierRings := range []int{0, 1, 2, 3} {
		b := newBell(t, 5000)
		replayAfter(t, b, earlierRings, bell.ring) // What these leave in the log is stale after a full turn.
		for range fullTurn {
			replayAfter(t, b, 2, ringWithoutLog)
		}
		if !replayAfter(t, b, 1, ringWithoutLog) {
			t.Error("a single ring needed a scan")
		}
	}
}

// The listener falls back on a scan for these, and the rescan is too late if timers are off.
func TestCrowdHearsRingsThatAreNotLogged(t *testing.T) {
	set, _ := newWakeSet(t)
	first, second := startInCrowd(t.Context(), t, set.At(3)), startInCrowd(t.Context(), t, set.At(7))
	unlogged := set.crowd().bell
	unlogged.log = nil
	set.crowd().mu.Lock() // This keeps the listener from reading the bell between the rings.
	for _, index := range []int{3, 7} {
		set.At(index).slot.count.Add(1)
		set.At(index).slot.wake(unlogged, index)
	}
	set.crowd().mu.Unlock()
	sematest.Must(t, awaitWakeUp(t, first))
	sematest.Must(t, awaitWakeUp(t, second))
}
