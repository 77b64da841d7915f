//go:build sema_libc || sema_sysv || sema_win32

package sema

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// The operations of the back ends whose semaphores belong to the kernel or the
// C library. Each gives semHandle its sys methods, which make the calls.

// backendMaxValue is what every system allows. It also bounds the work of a
// Reset that has to take counts one by one.
const backendMaxValue = 32767

// backendSleepLimit is how late a waiter may notice cancellation, Close or
// Remove. Nothing but a post can end these waits early, and a post made for
// that purpose could be taken by anyone.
const backendSleepLimit = 25 * time.Millisecond

// enter keeps the handles and the mapping in place until leave.
func (f *semFile) enter() error {
	if f.closed.Load() { // so as not to queue behind Close
		return fs.ErrClosed
	}
	f.inUse.RLock()
	err := f.state()
	if err != nil {
		f.inUse.RUnlock()
	}
	return err
}

// leave returns err, with the reason if the call found the semaphores gone.
func (f *semFile) leave(err error) error {
	if err != nil && isRemovedErrno(err) {
		err = &semCausedError{f.markGone(), err}
	}
	f.inUse.RUnlock()
	return err
}

// semCausedError reads as its reason, and also matches the error beneath.
type semCausedError struct{ reason, cause error }

func (e *semCausedError) Error() string   { return e.reason.Error() }
func (e *semCausedError) Unwrap() []error { return []error{e.reason, e.cause} }

func (s *semState) wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	taken, err := s.poll(0)
	if taken {
		raceAcquire()
		return nil
	}
	if err != nil {
		return s.fail("wait", err)
	}
	return s.block(ctx)
}

// sleep waits in the kernel once, for at most limit.
func (s *semState) sleep(ctx context.Context, limit time.Duration) (bool, error) {
	if deadline, ok := ctx.Deadline(); ok {
		if left := time.Until(deadline); left < limit {
			limit = left
		}
		// The context's own timer may lag behind its deadline.
		if limit < time.Millisecond {
			limit = time.Millisecond
		}
	}
	if err := s.file.enter(); err != nil {
		return false, err
	}
	taken, err := s.sysSleep(limit)
	return taken, s.file.leave(err)
}

// poll tries to take a count for a caller that has waited for the given time.
func (s *semState) poll(waited time.Duration) (taken bool, err error) {
	if err := s.file.enter(); err != nil {
		return false, err
	}
	if backendSleeps {
		taken, err = s.sysTake()
	} else if claim := (*pollClaim)(s.file.slot(s.index)); claim.admits(waited) {
		if taken, err = s.sysTake(); taken {
			claim.drop()
		}
	}
	return taken, s.file.leave(err)
}

// verify fails if the set was deleted from outside.
func (s *semState) verify() error {
	err := s.file.enter()
	if err != nil {
		return err
	}
	if linkCount(s.file.fd) == 0 || s.isUnlinked() {
		err = s.file.markGone()
	}
	return s.file.leave(err)
}

func (s *semState) tryWait() (taken bool, err error) {
	if err = s.file.enter(); err == nil {
		taken, err = s.sysTake()
		err = s.file.leave(err)
	}
	if taken {
		raceAcquire()
	}
	return taken, s.fail("trywait", err)
}

func (s *semState) post() error {
	err := s.file.enter()
	if err == nil {
		raceRelease()
		err = s.file.leave(s.sysPost())
	}
	return s.fail("post", err)
}

func (s *semState) reset() error {
	err := s.file.enter()
	if err == nil {
		if err = s.sysReset(); errors.Is(err, errSemMustDrain) {
			err = s.drain()
		}
		err = s.file.leave(err)
	}
	return s.fail("reset", err)
}

// errSemMustDrain is what sysReset returns if the system has no such call.
var errSemMustDrain = errors.New("cannot set the count")

// drain takes counts until there are none, but cannot be kept at it by posters.
func (s *semState) drain() error {
	for i := 0; i < 32*backendMaxValue; i++ {
		if taken, err := s.sysTake(); !taken {
			return err
		}
	}
	return nil
}

func (s *semState) value() (n int, err error) {
	if err = s.file.enter(); err == nil {
		n, err = s.sysValue()
		err = s.file.leave(err)
	}
	return n, s.fail("value", err)
}

func (f *semFile) close(sems []Semaphore) error {
	if err := f.markClosed(); err != nil {
		return err
	}
	detachObjects(sems)
	f.release()
	return nil
}
