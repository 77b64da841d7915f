//go:build sema_system

package sema

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"
)

// This code is shared by the back ends whose semaphores belong to the kernel or
// the C library, which is all but the futex.

const (
	// backendMaxValue is a count that every system allows. It also bounds the
	// work of a Reset that has to take counts one by one.
	backendMaxValue = 32767

	backendThreads = 24
)

// backendSleepLimit is how late a waiter may notice cancellation, Close or
// Remove. Only a post can end one of these sleeps early, and a post made
// for that purpose could be taken by some other waiter.
func backendSleepLimit() time.Duration {
	if !backendSleeps {
		return 0
	}
	return 25 * time.Millisecond
}

func sleepsInKernel() bool { return backendSleeps }

// backendNewSlot has no use for the count, which the system sets.
func backendNewSlot(int) []byte { return make([]byte, backendSlotSize()) }

type semObjects struct {
	home       fs.FileInfo // where the system kept the objects when the set was opened
	nextObject int         // the one that the watcher looks for next
	nearMax    sync.Mutex  //nolint:unused // Windows stops a count at MaxValue by itself.
}

func (s *semSet) createObjects() error {
	s.makeStates()
	s.home, _ = os.Stat(objectHome())
	return createHandles(s.file, s.states, s.config)
}

func (s *semSet) attachObjects() error {
	s.makeStates()
	s.home, _ = os.Stat(objectHome())
	err := openHandles(s.file, s.states)
	if errors.Is(err, ErrRemoved) { // Joining found the first object, so any that is missing has been deleted.
		s.markDead(semGone)
		return s.file.state()
	}
	return err
}

func (s *semSet) detachObjects() { closeHandles(s.states) }

func (s *semSet) checkObjects() error {
	f := s.file
	if f.changedOwner() && !errors.Is(findObject(f, 0), ErrRemoved) {
		return f.errChangedOwner()
	}
	// If the objects really have been deleted, the set's users soon find that
	// out and mark it dead. If they do not, they can see what we cannot.
	err := semRetry(time.Now().Add(4*semWatchPeriod), func() error {
		if err := f.state(); err != nil {
			return err
		}
		err := findObject(f, 0)
		if errors.Is(err, ErrRemoved) && !f.tryLockExclusive() {
			return semWaitingFor("the set's users")
		}
		return err
	})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errSemHidden()
	}
	return err
}

// lostObjects checks the first of the set's objects, and each of the others in turn.
func (s *semSet) lostObjects() bool {
	s.nextObject = (s.nextObject + 1) % len(s.states)
	return s.hasLost(0) || s.hasLost(s.nextObject)
}

// hasLost reports whether there is proof that semaphore i has been deleted.
// That it cannot be found is no proof, if this thread looks in another place.
func (s *semSet) hasLost(i int) bool {
	err := findObject(s.file, i)
	if !errors.Is(err, ErrRemoved) || errors.Is(err, fs.ErrPermission) {
		return false
	}
	home, _ := os.Stat(objectHome())
	return s.home == nil || os.SameFile(home, s.home)
}

// explain gives the reason for a call's failure, if that was a missing semaphore.
func (s *semState) explain(err error) error {
	if err == nil || !isRemovedErrno(err) {
		return err
	}
	if s.set.state() == nil && s.set.hasLost(s.index) {
		s.set.markDead(semGone)
	}
	if why := s.set.state(); why != nil {
		return &semCausedError{why, err}
	}
	return &semCausedError{errSemHidden(), err}
}

func (s *semSet) endObjects(why uint32) error {
	s.markDead(why)
	if s.file.changedOwner() {
		return nil
	}
	return destroyObjects(s.file, false)
}

// Sleepers need no waking, because they look again after backendSleepLimit.

func (*semSet) interruptSleeps() {}
func (*semSet) wakeEveryone()    {}

func (*semState) takeQuickly() bool { return false }

func (s *semState) give() error { return s.sysPost() }

func (s *semState) sleepInKernel(_ context.Context, limit time.Duration) (bool, error) {
	return s.sysSleep(limit)
}

// drain resets the count where the system has no call for that. It gives up in
// the end, so that busy posters cannot keep it going for ever.
func (s *semState) drain() error { //nolint:unused // System V has a call for this.
	for i := 0; i < 32*backendMaxValue; i++ {
		if taken, err := s.take(); !taken {
			return err
		}
	}
	return nil
}
