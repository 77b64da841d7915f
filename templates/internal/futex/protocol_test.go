//go:build sema_protocol

package futex

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"
)

// The words that the threads share. The last two are in the process of the
// waiter that can be cancelled.
const (
	countWord = iota
	signalWord
	waitersWord
	starvedWord
	groupedWord
	groupFutexWord
	asleepWord
	cancelledWord
	sharedWords
)

// A role is one kind of thread.
type role int

const (
	poster      role = iota
	plain            // a waiter
	starving         // a waiter that has been overtaken for too long
	grouped          // a waiter with no thread, for whose group hookedAwaitNotification stands in
	cancellable      // a waiter
	canceller        // a goroutine in that waiter's process
)

// hookedContext is cancelled through a shared word.
type hookedContext struct {
	context.Context
	cancelled hookedFlag
}

func (c *hookedContext) Err() error {
	if c.cancelled.Load() {
		return context.Canceled
	}
	return nil
}

// call runs the shipped code. For a waiter, that is one sleep, without the quick
// path, the spin or the queue that come before it in Wait.
func (r role) call(cast []role) bool {
	s, ctx := newHookedSemaphore(cast), &hookedContext{Context: context.Background()}
	if r >= cancellable {
		replay.shared[&s.asleep.hookedWord], replay.shared[&ctx.cancelled.hookedWord] = asleepWord, cancelledWord
	}
	switch r {
	case poster:
		return s.Raise() == nil
	case canceller:
		ctx.cancelled.Store(true)
		s.Cancel(ctx)
		return true
	case starving:
		s.Queue().Began, s.Queue().LostRace = -time.Hour, true
	case grouped:
		_, taken, _ := s.SleepInGroup(ctx)
		return taken
	}
	taken, _ := s.Sleep(ctx, shipped.limit)
	return taken
}

// A place is how far a thread has got: the answers that it has had, and its next step.
type place struct {
	role    role
	answers []uint32
	next    step
	after   map[uint32]int32 // the place that each answer leads to
}

// A thread is the index of its place, or minus that if it is asleep in the kernel.
// Places below firstPlace are for threads that have stopped.
const (
	absent int32 = iota
	posted
	served
	diedPosting
	diedWaiting
	firstPlace
)

type world struct {
	words   [sharedWords]uint32
	threads [5]int32
}

type explorer struct {
	cast   []role
	places []place
	known  map[string]int32 // places by fingerprint
	starts map[role]int32
}

func (e *explorer) placeAfter(r role, answers []uint32) int32 {
	call := func() bool { return r.call(e.cast) }
	key := fmt.Sprint(r, fingerprint(call, answers))
	if e.known[key] == 0 {
		e.known[key] = int32(len(e.places))
		e.places = append(e.places, place{r, answers, nextStep(call, answers), map[uint32]int32{}})
	}
	return e.known[key]
}

// advance gives thread i an answer. A waiter that comes back empty-handed
// starts again, as in Wait, unless it has been cancelled.
func (e *explorer) advance(w world, i int, answer uint32) world {
	from := e.places[max(w.threads[i], -w.threads[i])]
	if from.after[answer] == 0 {
		from.after[answer] = e.placeAfter(from.role, append(slices.Clone(from.answers), answer))
	}
	w.threads[i] = from.after[answer]
	switch next := e.places[w.threads[i]].next; {
	case next.kind != stepEnd:
	case from.role == canceller, from.role == cancellable && next.a == 0 && w.words[cancelledWord] != 0:
		w.threads[i] = absent
	case next.a == 0:
		w.threads[i] = e.starts[from.role]
	case from.role == poster:
		w.threads[i] = posted
	default:
		w.threads[i] = served
	}
	return w
}

// moves returns every world that thread i's next step can lead to.
func (e *explorer) moves(w world, i int) (worlds []world) {
	switch s := e.places[w.threads[i]].next; {
	case s.kind == stepWait && w.words[s.word] == s.a:
		w.threads[i] = -w.threads[i]
		return []world{w}
	case s.kind == stepWait:
		return []world{e.advance(w, i, 0)}
	case s.kind != stepWake:
		answer := s.apply(&w.words[s.word])
		return []world{e.advance(w, i, answer)}
	default:
		w = e.advance(w, i, 0)
		for j, t := range w.threads {
			if t >= 0 || e.places[-t].next.word != s.word {
				continue
			}
			if s.a > 1 {
				w = e.advance(w, j, 0)
			} else { // The kernel may pick any one sleeper.
				worlds = append(worlds, e.advance(w, j, 0))
			}
		}
		if worlds == nil {
			return []world{w}
		}
		return worlds
	}
}

func (w world) count(state int32) (n int) {
	for _, t := range w.threads {
		if t == state {
			n++
		}
	}
	return n
}

func (w world) deaths() int { return w.count(diedPosting) + w.count(diedWaiting) }

// atRest judges a world in which no thread can move. Only after a death may a
// sleeper need its time-out, and atRest returns the worlds in which it has one.
func (e *explorer) atRest(w world) (worlds []world, err error) {
	for i, t := range w.threads {
		switch {
		case t >= 0:
		case e.places[-t].role == cancellable && w.words[cancelledWord] != 0:
			return nil, errors.New("a cancelled waiter sleeps")
		case w.words[countWord] > 0 && (w.deaths() == 0 || e.places[-t].next.b == 0):
			return nil, errors.New("a waiter sleeps on a positive count")
		case w.words[countWord] > 0:
			worlds = append(worlds, e.advance(w, i, 0))
		}
	}
	if extra := int(w.words[countWord]) + w.count(served) - w.count(posted); extra > w.count(diedPosting) || -extra > w.count(diedWaiting) {
		return nil, errors.New("a count was lost or invented")
	}
	return worlds, nil
}

// explore visits the worlds that the cast can reach with at most one death, as
// far as fingerprint tells them apart. It returns their number, and the first fault that it finds.
func explore(cast ...role) (int, error) {
	e := &explorer{cast: cast, places: make([]place, firstPlace), known: map[string]int32{}, starts: map[role]int32{}}
	for _, r := range cast {
		e.starts[r] = e.placeAfter(r, nil)
	}
	var start world
	for i, r := range cast {
		start.threads[i] = e.starts[r]
	}
	seen := map[world]bool{start: true}
	for todo := []world{start}; len(todo) > 0; {
		if len(seen) > 5_000_000 {
			return len(seen), errors.New("too many states: some word may grow without end")
		}
		w := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		var worlds []world
		for i, t := range w.threads {
			if t >= firstPlace {
				worlds = append(worlds, e.moves(w, i)...)
			}
		}
		if worlds == nil {
			var err error
			if worlds, err = e.atRest(w); err != nil {
				return len(seen), fmt.Errorf("%w: %+v", err, w)
			}
		}
		for i, t := range w.threads {
			if t = max(t, -t); w.deaths() == 0 && t >= firstPlace && e.places[t].role != canceller {
				killed := w
				if killed.threads[i] = diedWaiting; e.places[t].role == poster {
					killed.threads[i] = diedPosting
				}
				worlds = append(worlds, killed)
			}
		}
		for _, w := range worlds {
			if slices.Sort(w.threads[:]); !seen[w] { // The threads' order does not matter.
				seen[w], todo = true, append(todo, w)
			}
		}
	}
	return len(seen), nil
}

func TestInterleavings(t *testing.T) {
	openShipped(t)
	for _, cast := range [][]role{
		{plain, plain, poster, poster},
		{cancellable, plain, poster, poster, canceller},
		{plain, plain, plain, poster, poster},
		{starving, plain, poster, poster},
		{grouped, plain, poster, poster},
	} {
		n, err := explore(cast...)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%d states", n)
	}
}
