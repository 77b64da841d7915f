//go:build !sema_protocol

package futex

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// heldThreads is how much of the thread limit the running test has taken for itself.
var heldThreads int

// listeners counts the rest, which in these tests only a listener takes.
func listeners() int { return len(wait.Threads) - heldThreads }

// startInGroup leaves no thread for a waiter, and starts one on s. It returns
// once that has joined the group and the listener is asleep.
func startInGroup(ctx context.Context, t *testing.T, s *semaphore) <-chan error {
	if heldThreads == 0 {
		sematest.Eventually(t, "earlier waiters to end", func() bool { return listeners() == 0 })
		for ; !wait.AreThreadsScarce(); heldThreads++ {
			wait.Threads <- struct{}{}
			t.Cleanup(func() { <-wait.Threads; heldThreads-- })
		}
	}
	done := inBackground(func() error { return s.Wait(ctx) })
	sematest.Eventually(t, "a member of the group", func() bool {
		s.group.mu.Lock()
		defer s.group.mu.Unlock()
		_, joined := s.group.members[s.Index]
		return len(done) > 0 || joined && hasSleeper(t, s.group.futex.word)
	})
	return done
}

func TestGroupIsWoken(t *testing.T) { testWakeEvents(t, startInGroup) }

// The group futex itself keeps only the last index that was notified.
func TestGroupSeesSeveralNotifications(t *testing.T) {
	set, _ := newWakeSet(t)
	first, second := startInGroup(context.Background(), t, set.At(3)), startInGroup(context.Background(), t, set.At(7))
	set.group().mu.Lock() // This keeps the listener from reading the group futex between the notifications.
	err := errors.Join(set.At(3).Post(), set.At(7).Post())
	set.group().mu.Unlock()
	sematest.Must(t, errors.Join(err, awaitWakeUp(t, first), awaitWakeUp(t, second)))
}

// A poster that dies notifies no one, and notifications for others must not put off the rescan.
func TestRescanFindsASilentPost(t *testing.T) {
	for name, notifying := range map[string]bool{"in silence": false, "among other notifications": true} {
		t.Run(name, func(t *testing.T) {
			set, _ := newWakeSet(t)
			done, futex := startInGroup(context.Background(), t, set.At(7)), set.group().futex
			looks := 0
			sematest.Eventually(t, "the rescan", func() bool {
				// Each notification waits until the last has been seen, because too many together cause a scan.
				if notifying && hasSleeper(t, futex.word) {
					futex.notify(3)
				}
				looks++
				if looks == 20 { // By now the notifications have had time to put off the first rescan.
					set.At(7).slot.count.Add(1)
				}
				return len(done) > 0
			})
			sematest.Must(t, <-done)
			sematest.Eventually(t, "the listener to end with its group", func() bool { return listeners() == 0 })
		})
	}
}

func mappingsOf(t *testing.T, path string) int {
	return strings.Count(testenv.Read(t, "/proc/self/maps"), path)
}

func TestCloseWaitsForTheListener(t *testing.T) {
	set, path := newWakeSet(t)
	ctx, cancel := context.WithCancel(context.Background())
	done, group := startInGroup(ctx, t, set.At(7)), set.group()

	// An idle member keeps the listener there until the real one has left. After that the lock does.
	group.mu.Lock()
	group.members[0] = member{slot: new(slot), woken: make(chan struct{})}
	group.mu.Unlock()
	cancel()
	sematest.WantErr(t, "Wait", awaitWakeUp(t, done), context.Canceled)
	group.mu.Lock()
	delete(group.members, 0)
	if !set.At(7).IsEntered() {
		t.Fatal("the listener does not count as a call")
	}

	closed := inBackground(set.Close)
	time.Sleep(sematest.Brief)
	if len(closed) > 0 || mappingsOf(t, path) == 0 {
		t.Fatal("Close did not wait for the listener") // The lock stays held, to keep it from the mapping.
	}
	group.mu.Unlock()
	sematest.Must(t, awaitWakeUp(t, closed))
	if left, mappings := listeners(), mappingsOf(t, path); left != 0 || mappings != 0 {
		t.Errorf("Close left %d listeners and %d mappings", left, mappings)
	}
}
