//go:build sema_protocol

package futex

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/set"
)

// These hooks stand in for the futex code's atomics and kernel calls when
// templates/protocol_linux_test.go builds it.
//
// What a thread does next depends only on the answers that it has had from the
// hooks. So the explorer learns a thread's next step by running it alone, from
// the start, with those answers, and stopping it when it asks for one more.

type stepKind uint8

const (
	stepLoad stepKind = iota
	stepStore
	stepAdd
	stepSwapIf
	stepWait
	stepWake
	stepEnd // the call has returned, and a is 1 if it succeeded
)

// A step is one access to a word that threads share.
type step struct {
	kind stepKind
	word int
	a, b uint32
}

// replay describes the thread that is being run.
var replay struct {
	shared  map[any]int // the number of each word that other threads can reach
	answers []uint32
	invent  func(step) uint32 // answers further steps; if it is nil, the thread stops at the first
	stopped bool              // the thread has been stopped, and is running its deferred calls
}

// nextStep runs call with the given answers, and returns the step that it takes after them.
func nextStep(call func() bool, answers []uint32) (next step) {
	replay.answers, replay.stopped = answers, false
	defer func() {
		switch stopped := recover().(type) {
		case nil:
		case step:
			next = stopped
		default:
			panic(stopped)
		}
	}()
	if call() {
		return step{kind: stepEnd, a: 1}
	}
	return step{kind: stepEnd}
}

// fingerprint describes what call would go on to do after the given answers,
// under many seeded runs of further ones. Two histories with one fingerprint
// most likely differ only in values that the thread has finished with, so the
// explorer treats them as one. Without that there would be far too many to visit.
// The runs are a sample, with answers from 0 to 2. So histories that only some
// other answer tells apart are merged too, and what follows one of them is missed.
func fingerprint(call func() bool, answers []uint32) string {
	var trace []byte
	defer func() { replay.invent = nil }()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		replay.invent = func(s step) uint32 {
			trace = binary.AppendUvarint(append(trace, byte(s.kind), byte(s.word)), uint64(s.a)|uint64(s.b)<<32)
			return random.Uint32N(2 + uint32(seed%2))
		}
		trace = fmt.Append(trace, nextStep(call, answers))
	}
	return string(trace)
}

// apply carries out an atomic step on a word, and returns the answer.
func (s step) apply(word *uint32) uint32 {
	switch s.kind {
	case stepStore:
		*word = s.a
	case stepAdd:
		*word += s.a
	case stepSwapIf:
		if *word != s.a {
			return 0
		}
		*word = s.b
		return 1
	}
	return *word
}

type hookedWord struct{ private uint32 }

func (w *hookedWord) do(kind stepKind, a, b uint32) uint32 {
	number, shared := replay.shared[w]
	s := step{kind, number, a, b}
	if !shared || replay.stopped {
		return s.apply(&w.private)
	}
	if len(replay.answers) == 0 && replay.invent != nil {
		return replay.invent(s)
	} else if len(replay.answers) == 0 {
		replay.stopped = true
		panic(s)
	}
	answer := replay.answers[0]
	replay.answers = replay.answers[1:]
	return answer
}

func (w *hookedWord) Load() uint32                    { return w.do(stepLoad, 0, 0) }
func (w *hookedWord) Store(v uint32)                  { w.do(stepStore, v, 0) }
func (w *hookedWord) Add(v uint32) uint32             { return w.do(stepAdd, v, 0) }
func (w *hookedWord) CompareAndSwap(a, b uint32) bool { return w.do(stepSwapIf, a, b) == 1 }

type hookedFlag struct{ hookedWord }

func (f *hookedFlag) Load() bool { return f.hookedWord.Load() != 0 }

func (f *hookedFlag) Store(on bool) {
	if on {
		f.hookedWord.Store(1)
	} else {
		f.hookedWord.Store(0)
	}
}

// hookedFutex stands in for wait.Futex.
type hookedFutex interface {
	Available() bool
	Wait(word *hookedWord, value uint32, limit time.Duration) error
	Wake(word *hookedWord, n int)
	Yield()
}

type hookedCalls struct{}

func (hookedCalls) Available() bool              { return true }
func (hookedCalls) Wake(word *hookedWord, n int) { word.do(stepWake, uint32(n), 0) }
func (hookedCalls) Yield()                       {}

// Wait records in b whether the sleep ends in time by itself.
func (hookedCalls) Wait(word *hookedWord, value uint32, limit time.Duration) error {
	if limit <= recheck {
		word.do(stepWait, value, 1)
	} else {
		word.do(stepWait, value, 0)
	}
	return nil
}

// shipped is what the explorer takes from a real set.
var shipped struct {
	set   *set.Set      // gives every thread a file that is alive
	limit time.Duration // the longest sleep that Wait asks for
}

var errLimitNoted = errors.New("the limit has been noted")

// limitNoter ends a Wait at its first sleep.
type limitNoter struct{ hookedCalls }

func (limitNoter) Wait(_ *hookedWord, _ uint32, limit time.Duration) error {
	shipped.limit = limit
	return errLimitNoted
}

func openShipped(t *testing.T) {
	shipped.set = set.New(Backend{Calls: limitNoter{}}, filepath.Join(t.TempDir(), "set"), base.Config{Len: 1, Mode: 0o600})
	testenv.Must(t, shipped.set.Create())
	t.Cleanup(func() { testenv.Must(t, shipped.set.Close()) })
	if err := shipped.set.At(0).Wait(context.Background()); !errors.Is(err, errLimitNoted) {
		t.Fatalf("Wait at zero returned %v before it slept", err)
	}
}

// hookedAwaitNotification stands in for awaitNotification, as a member that is its own listener.
// So the explorer checks that the group futex is notified, but not what the shipped listener
// does about it. That is left to TestWakeUps.
func hookedAwaitNotification(s *semaphore, _ context.Context, signal uint32) bool {
	seen := s.group.futex.word.Load()
	// This load names the value that it is compared with, so that fingerprints differ by it.
	if s.slot.signal.do(stepLoad, signal, 0) == signal {
		_ = s.group.futex.calls.Wait(s.group.futex.word, seen, recheck)
	}
	return true
}

// newHookedSemaphore returns one process's view of a semaphore, and numbers its shared
// words. Those that no one in the cast can raise are left out, to save states.
func newHookedSemaphore(cast []role) *semaphore {
	s := &semaphore{Semaphore: &set.Semaphore{Set: shipped.set}, slot: new(slot)}
	s.Handle, s.group = s, &group{futex: groupFutex{word: &s.slot.groupWord, calls: hookedCalls{}}}
	replay.shared = map[any]int{&s.slot.count: countWord, &s.slot.signal: signalWord, &s.slot.waiters: waitersWord}
	if slices.Contains(cast, starving) {
		replay.shared[&s.slot.starved] = starvedWord
	}
	if slices.Contains(cast, grouped) {
		replay.shared[&s.slot.grouped], replay.shared[&s.slot.groupWord] = groupedWord, groupFutexWord
	}
	return s
}
