//go:build linux && sema_futex && sema_faults

package sema

import (
	"context"
	"errors"
	"testing"
	"time"
)

// startInCrowd leaves no thread for a waiter, and starts one on s. It returns
// once that has joined the crowd and the listener is asleep.
func startInCrowd(ctx context.Context, t *testing.T, s *Semaphore) <-chan error {
	for len(semThreads) < cap(semThreads) {
		semThreads <- struct{}{}
		t.Cleanup(func() { <-semThreads })
	}
	done, set := inBackground(func() error { return s.Wait(ctx) }), s.impl.set
	semEventually(t, "a member of the crowd", func() bool {
		set.crowd.mu.Lock()
		defer set.crowd.mu.Unlock()
		_, joined := set.crowd.members[s.impl.index]
		return len(done) > 0 || joined && hasSleeper(t, &set.bell.word)
	})
	return done
}

func TestCrowdIsWoken(t *testing.T) { testWakeEvents(t, startInCrowd) }

// The bell keeps only the last index that was rung for.
func TestCrowdHearsSeveralRings(t *testing.T) {
	set, _ := newWakeSet(t)
	first, second := startInCrowd(context.Background(), t, set.At(3)), startInCrowd(context.Background(), t, set.At(7))
	set.impl.crowd.mu.Lock() // This keeps the listener from reading the bell between the rings.
	err := errors.Join(set.At(3).Post(), set.At(7).Post())
	set.impl.crowd.mu.Unlock()
	semMust(t, errors.Join(err, awaitWakeUp(t, first), awaitWakeUp(t, second)))
}

// A poster that dies rings no bell, and rings for others must not put off the rescan.
func TestRescanFindsASilentPost(t *testing.T) {
	for name, ringing := range map[string]bool{"in silence": false, "among other rings": true} {
		t.Run(name, func(t *testing.T) {
			set, _ := newWakeSet(t)
			done, bell := startInCrowd(context.Background(), t, set.At(7)), set.impl.bell
			looks := 0
			semEventually(t, "the rescan", func() bool {
				// Each ring waits until the last has been heard, because two together cause a scan.
				if ringing && hasSleeper(t, &bell.word) {
					bell.ring(3)
				}
				looks++
				if looks == 20 { // By now the rings have had time to put off the first rescan.
					set.At(7).impl.slot.count.Add(1)
				}
				return len(done) > 0
			})
			semMust(t, <-done)
			semEventually(t, "the listener to end with its crowd", func() bool { return len(futexListeners) == 0 })
		})
	}
}

func TestCloseWaitsForTheListener(t *testing.T) {
	set, path := newWakeSet(t)
	ctx, cancel := context.WithCancel(context.Background())
	done, crowd := startInCrowd(ctx, t, set.At(7)), &set.impl.crowd

	// An idle member keeps the listener there until the real one has left. After that the lock does.
	crowd.mu.Lock()
	crowd.members[0] = futexMember{slot: new(futexSlot), woken: make(chan struct{})}
	crowd.mu.Unlock()
	cancel()
	semWantErr(t, "Wait", awaitWakeUp(t, done), context.Canceled)
	crowd.mu.Lock()
	delete(crowd.members, 0)
	if set.At(7).impl.calls.Load() == 0 {
		t.Fatal("the listener does not count as a call")
	}

	closed := inBackground(set.Close)
	time.Sleep(semBrief)
	if len(closed) > 0 || mappingsOf(t, path) == 0 {
		t.Fatal("Close did not wait for the listener") // The lock stays held, to keep it from the mapping.
	}
	crowd.mu.Unlock()
	semMust(t, awaitWakeUp(t, closed))
	if listeners, mappings := len(futexListeners), mappingsOf(t, path); listeners != 0 || mappings != 0 {
		t.Errorf("Close left %d listeners and %d mappings", listeners, mappings)
	}
}
