//go:build sema

package sema

import (
	"context"
	"runtime"
	"time"
	"unsafe"
)

// Sets and their semaphores, which are the same for every back end. The back end
// supplies the types semObjects and semHandle, and the methods that are called here.

// A semSet is this process's side of one open set.
type semSet struct {
	semUse
	semObjects
	states    []semState
	forgotten bool // it is being closed by its finalizer
}

// semState is this process's side of one semaphore.
type semState struct {
	semGuard
	semHandle
	set   *semSet
	index int
	queue semQueue
}

// A semOwner is pointed to by a Set and its Semaphores and by nothing else, so it is
// collected when the program has dropped them all. Their array would serve too, but
// a finalizer on a large object can crash Go's collector.
type semOwner struct{ *semSet }

// A semRef is what a Semaphore holds.
type semRef struct {
	*semState
	owner *semOwner
}

func semABI() string { return backendABI() + " " + semPlatform() }

func newSemSet(path string, c Config) *semSet {
	s := &semSet{semUse: semUse{path: path, config: c, deadline: semDeadline()}}
	s.contents = semContents{
		noun:      semSetNoun,
		abi:       semABI(),
		newSlot:   backendNewSlot,
		create:    s.createObjects,
		attach:    s.attachObjects,
		interrupt: s.interruptSleeps,
		release:   s.release,
		check:     s.checkObjects,
		lost:      s.lostObjects,
		destroy:   s.endObjects,
		died:      s.wakeEveryone,
	}
	return s
}

func openSet(path string) (*Set, error) { return newSemSet(path, Config{}).start((*semUse).open) }

func createSet(path string, c Config) (*Set, error) {
	return newSemSet(path, c).start((*semUse).create)
}

func openOrCreateSet(path string, c Config) (*Set, error) {
	return newSemSet(path, c).start((*semUse).openOrCreate)
}

func removeSet(path string) error { return newSemSet(path, Config{}).remove() }

// start opens the set in the given way, and hands it to the program.
func (s *semSet) start(open func(*semUse) error) (*Set, error) {
	if err := open(&s.semUse); err != nil {
		return nil, err
	}
	s.watch()
	set := &Set{impl: &semOwner{s}, sems: make([]Semaphore, len(s.states))}
	for i := range set.sems {
		set.sems[i].impl = semRef{&s.states[i], set.impl}
	}
	runtime.SetFinalizer(set.impl, func(o *semOwner) {
		o.forgotten = true
		_ = o.close() // It fails only the second time.
	})
	return set, nil
}

func (o *semOwner) closeSet() error {
	runtime.SetFinalizer(o, nil)
	return semError("close", o.path, o.close())
}

// makeStates is how a back end begins to attach.
func (s *semSet) makeStates() {
	s.states = make([]semState, s.file.Len)
	for i := range s.states {
		s.states[i].set, s.states[i].index = s, i
	}
}

func (s *semSet) release() {
	for i := range s.states {
		s.states[i].awaitCalls()
	}
	s.detachObjects()
	s.file.release()
}

func semSlotOffset(i int) int { return semHeaderSize + i*backendSlotSize() }

func (f *semFile) slot(i int) unsafe.Pointer { return unsafe.Pointer(&f.mem[semSlotOffset(i)]) }

// enter keeps the mapping and the handle in place, and reports whether they may be
// used. Either way, leave must follow.
func (s *semState) enter() bool {
	s.calls.Add(1)
	return s.set.isUsable()
}

// semDo runs call between enter and leave.
func semDo[T any](s *semState, call func() (T, error)) (result T, err error) {
	defer s.leave()
	if !s.enter() {
		return result, s.set.state()
	}
	result, err = call()
	return result, s.explain(err)
}

func (s *semState) try(waited time.Duration) (bool, error) {
	return semDo(s, func() (bool, error) { return s.takeInTurn(waited) })
}

func (s *semState) sleep(ctx context.Context, limit time.Duration) (bool, error) {
	return semDo(s, func() (bool, error) { return s.sleepInKernel(ctx, limit) })
}

func (r *semRef) wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if s, set := r.semState, r.set; s.enterQuickly() {
		taken := set.isUsable() && s.takeQuickly()
		semLeaveQuickly(&s.quickCall)
		if taken {
			raceAcquire()
			return nil
		}
	}
	return r.waitSlowly(ctx)
}

func (r *semRef) waitSlowly(ctx context.Context) error {
	taken, err := r.queue.wait(ctx, r.semState, backendSleepLimit())
	if !taken && err == nil {
		return ctx.Err()
	}
	raceAcquire()
	return r.finish("wait", err)
}

func (r *semRef) post() (err error) {
	raceRelease()
	s, set := r.semState, r.set
	if !s.enterQuickly() {
		_, err = semDo(s, func() (bool, error) { return false, s.give() })
		return r.finish("post", err)
	}
	if set.isUsable() {
		err = s.explain(s.give())
	} else {
		err = set.state()
	}
	semLeaveQuickly(&s.quickCall)
	return r.finish("post", err)
}

func (r *semRef) tryWait() (bool, error) {
	taken, err := semDo(r.semState, r.take)
	if taken {
		raceAcquire()
	}
	return taken, r.finish("trywait", err)
}

func (r *semRef) reset() error {
	_, err := semDo(r.semState, func() (bool, error) { return false, r.zero() })
	return r.finish("reset", err)
}

func (r *semRef) value() (int, error) {
	n, err := semDo(r.semState, r.count)
	return n, r.finish("value", err)
}

// finish ends a call. It uses the owner, so the finalizer cannot have run before it.
func (r *semRef) finish(op string, err error) error { return semError(op, r.owner.path, err) }
