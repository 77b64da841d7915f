package templates

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

// An exhaustive model of internal/sema/futex.go. Each step is one atomic
// operation of that file, so a change to the protocol there needs one here.

type step uint8

const (
	finished step = iota
	dead

	postRaise // post
	wakeClear // wake
	wakeCall

	sleepRegister // sleep
	sleepArm
	sleepLook
	sleepCall
	asleep
	sleepTake
	sleepLeave
	sleepRearm
	sleepPassOn

	cancelMark // a context's cancel function, then wakeAll
	cancelLook
	cancelBump
	cancelCall
)

type thread struct {
	at     step
	waiter bool
	taken  bool
	signal uint8 // the value to sleep on
}

type world struct {
	count, signal, waiters uint8
	posted                 uint8
	cancelled              bool // thread 0's context
	deaths                 uint8
	threads                [6]thread
}

// A model is the protocol, or the protocol with one part left out.
type model struct {
	without   string
	maxDeaths uint8
}

// next returns every world that thread i's next step can lead to.
func (m model) next(w world, i int) (worlds []world) {
	t := &w.threads[i]
	cancelled := i == 0 && w.cancelled
	goTo := func(s step) []world { t.at = s; return []world{w} }
	either := func(cond bool, yes, no step) []world { return goTo(map[bool]step{true: yes, false: no}[cond]) }
	// A waiter goes round again until it has a count or is cancelled.
	done := map[bool]step{true: sleepRegister, false: finished}[t.waiter && !t.taken && !cancelled]
	switch t.at {
	case postRaise:
		w.count, w.posted = w.count+1, w.posted+1
		return goTo(wakeClear)
	case wakeClear:
		if w.signal&1 == 0 {
			return goTo(done)
		}
		w.signal++
		return goTo(wakeCall)
	case wakeCall:
		t.at = done
		for j, other := range w.threads {
			if other.at == asleep { // the kernel may pick any
				woken := w
				woken.threads[j].at = sleepTake
				worlds = append(worlds, woken)
			}
		}
		if worlds != nil {
			return worlds
		}
		return goTo(done)
	case sleepRegister:
		w.waiters++
		return goTo(sleepArm)
	case sleepArm:
		w.signal |= 1
		t.signal = w.signal
		return goTo(sleepLook)
	case sleepLook:
		return either((w.count == 0 || m.without == "second look") && !cancelled, sleepCall, sleepTake)
	case sleepCall:
		same := w.signal == t.signal
		t.signal = 0
		return either(same, asleep, sleepTake)
	case sleepTake:
		if t.signal, t.taken = 0, w.count > 0 && !cancelled; t.taken {
			w.count--
		}
		return goTo(sleepLeave)
	case sleepLeave:
		w.waiters--
		return either(w.waiters > 0, sleepRearm, done)
	case sleepRearm:
		if m.without != "rearming" {
			w.signal |= 1
		}
		return goTo(sleepPassOn)
	case sleepPassOn:
		return either(w.count > 0 && m.without != "passing on", wakeClear, done)
	case cancelMark:
		w.cancelled = true
		return goTo(cancelLook)
	case cancelLook:
		return either(w.waiters > 0, cancelBump, finished)
	case cancelBump:
		if m.without != "sequence number" {
			w.signal += 2
		}
		return goTo(cancelCall)
	case cancelCall:
		for j := range w.threads {
			if w.threads[j].at == asleep {
				w.threads[j].at = sleepTake
			}
		}
		return goTo(finished)
	}
	return nil
}

// explore returns the number of worlds, and the first fault found in one.
func (m model) explore(start world) (int, error) {
	seen, todo := map[world]bool{start: true}, []world{start}
	for len(todo) > 0 {
		w := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		var worlds []world
		for i := range w.threads {
			worlds = append(worlds, m.next(w, i)...)
		}
		if worlds == nil {
			var err error
			if worlds, err = m.atRest(w); err != nil {
				return len(seen), fmt.Errorf("%w: %+v", err, w)
			}
		}
		for i, t := range w.threads {
			// A canceller is a goroutine in its waiter's process, so cannot die alone.
			if w.deaths < m.maxDeaths && t.at > dead && t.at < cancelMark {
				killed := w
				killed.deaths++
				killed.threads[i].at = dead
				worlds = append(worlds, killed)
			}
		}
		for _, w := range worlds {
			if !seen[w] {
				seen[w], todo = true, append(todo, w)
			}
		}
	}
	return len(seen), nil
}

// atRest judges a world in which no thread can move. Only after a death may a
// sleeper need its time-out; the worlds in which it has one are returned.
func (m model) atRest(w world) (worlds []world, err error) {
	total := w.count
	for i, t := range w.threads {
		if t.taken {
			total++
		}
		switch {
		case t.at == asleep && i == 0 && w.cancelled:
			return nil, errors.New("a cancelled waiter sleeps")
		case t.at == asleep && w.count > 0 && (w.deaths == 0 || m.without == "time-out"):
			return nil, errors.New("a waiter sleeps on a positive count")
		case t.at == asleep && w.count > 0:
			timedOut := w
			timedOut.threads[i].at = sleepTake
			worlds = append(worlds, timedOut)
		}
	}
	if total != w.posted {
		return nil, errors.New("a count was lost or invented")
	}
	return worlds, nil
}

var (
	waiter    = thread{at: sleepRegister, waiter: true}
	poster    = thread{at: postRaise}
	canceller = thread{at: cancelMark}

	casts = []world{
		{threads: [6]thread{waiter, waiter, poster, poster}},
		{threads: [6]thread{waiter, waiter, poster, poster, canceller}},
		{threads: [6]thread{waiter, waiter, waiter, poster, poster}},
	}
)

func TestFutexProtocol(t *testing.T) {
	for _, cast := range casts {
		n, err := model{maxDeaths: 1}.explore(cast)
		if err != nil {
			t.Error(err)
		}
		t.Logf("%d states", n)
	}
}

// Each part of the protocol is needed, and the model can tell.
func TestModelFindsFaults(t *testing.T) {
	for _, part := range []string{"second look", "rearming", "passing on", "sequence number", "time-out"} {
		m := model{without: part, maxDeaths: 1}
		if !slices.ContainsFunc(casts, func(cast world) bool { _, err := m.explore(cast); return err != nil }) {
			t.Errorf("no fault found without the %s", part)
		}
	}
}
