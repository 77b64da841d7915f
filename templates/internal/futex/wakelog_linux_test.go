//go:build !sema_protocol

package futex

import (
	"slices"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// fullTurn is the number of notifications after which the group futex's count repeats.
const fullTurn = 1 << 32 / oneNotification

func newGroupFutex(t *testing.T, semaphores int) groupFutex {
	set, _ := newSet(t, base.Config{Len: semaphores})
	return set.group().futex
}

// notifyWithoutLog notifies without writing the wake log, as the format allows.
func notifyWithoutLog(b groupFutex, index int) {
	update(b.word, func(word uint32) uint32 { return (word/oneNotification+1)*oneNotification + uint32(index) })
}

// replayAfter makes n notifications, each for an index of its own, and reports whether
// a listener could do without a scan. If so, it must have seen just those.
func replayAfter(t *testing.T, b groupFutex, n int, notify func(groupFutex, int)) bool {
	t.Helper()
	seen := b.word.Load()
	var notified, woken []int
	for range n {
		index := int(b.word.Load()+1) % oneNotification
		notify(b, index)
		notified = append(notified, index)
	}
	isWhole := b.replay(seen, b.word.Load(), func(index int) { woken = append(woken, index) })
	if slices.Reverse(woken); isWhole && !slices.Equal(woken, notified) {
		t.Fatalf("after %d notifications from %#x, the log gave %d of them, or others, and asked for no scan", n, seen, len(woken))
	}
	return isWhole
}

func TestLogSparesAScanAsTheCountWraps(t *testing.T) {
	for semaphores, notifications := range map[int]int{1: 1, 2: 1, 9: 7, 100: 3, 5000: logLength - 1} {
		b := newGroupFutex(t, semaphores)
		for done := 0; done < 3*fullTurn; done += notifications {
			if !replayAfter(t, b, notifications, groupFutex.notify) {
				t.Fatalf("in a set of %d, %d notifications after %d others needed a scan", semaphores, notifications, done)
			}
		}
	}
}

// A listener may get no processor for as long as it takes to fill the log, or to go round the count.
func TestLogHidesNoNotification(t *testing.T) {
	for _, semaphores := range []int{1, 2, 8, 5000} {
		b := newGroupFutex(t, semaphores)
		for _, notifications := range []int{0, 2, 7, 8, logLength, logLength + 2, fullTurn - 1, fullTurn, fullTurn + 2, fullTurn + 100} {
			replayAfter(t, b, notifications, groupFutex.notify)
		}
	}
}

func TestPosterThatKeepsNoLog(t *testing.T) {
	for _, earlierNotifications := range []int{0, 1, 2, 3} {
		b := newGroupFutex(t, 5000)
		replayAfter(t, b, earlierNotifications, groupFutex.notify) // What these leave in the log is stale after a full turn.
		for range fullTurn {
			replayAfter(t, b, 2, notifyWithoutLog)
		}
		if !replayAfter(t, b, 1, notifyWithoutLog) {
			t.Error("a single notification needed a scan")
		}
	}
}

// The listener falls back on a scan for these, and the rescan is too late if timers are off.
func TestGroupSeesUnloggedNotifications(t *testing.T) {
	set, _ := newWakeSet(t)
	first, second := startInGroup(t.Context(), t, set.At(3)), startInGroup(t.Context(), t, set.At(7))
	unlogged := set.group().futex
	unlogged.log = nil
	set.group().mu.Lock() // This keeps the listener from reading the group futex between the notifications.
	for _, index := range []int{3, 7} {
		set.At(index).slot.count.Add(1)
		set.At(index).slot.wake(unlogged, index)
	}
	set.group().mu.Unlock()
	sematest.Must(t, awaitWakeUp(t, first))
	sematest.Must(t, awaitWakeUp(t, second))
}
