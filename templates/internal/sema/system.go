//go:build sema_system

package sema

import (
	"context"
	"time"
)

// This code is shared by the back ends whose semaphores belong to the kernel or
// the C library, which is all but the futex.

const (
	// backendMaxValue is a count that every system allows. It also bounds the
	// work of a Reset that has to take counts one by one.
	backendMaxValue = 32767

	// backendSleepLimit is how late a waiter may notice cancellation, Close or
	// Remove. Only a post can end one of these sleeps early, and a post made
	// for that purpose could be taken by some other waiter.
	backendSleepLimit = 25 * time.Millisecond

	// Every operation uses a handle that Close releases, so none can skip enter.
	backendHasQuickPath = false

	backendThreads = 24
)

func sleepsInKernel() bool { return backendSleeps }

func (*semState) takeQuickly() bool { return false }

// Sleepers need no waking, because they look again after backendSleepLimit.
type semSleepers struct{}

func (*semSleepers) interrupt()      {}
func (*semSleepers) forgetContexts() {}
func wakeEveryone(*semFile, bool)    {}

func (s *semState) give() error {
	_, err := semDo(s.file, func() (bool, error) { return false, s.sysPost() })
	return s.fail("post", err)
}

func (s *semState) sleep(ctx context.Context, limit time.Duration) (bool, error) {
	if deadline, ok := ctx.Deadline(); ok {
		// The context's timer may fire a little after its deadline. The lower
		// bound keeps the caller from spinning until it does.
		if limit = semMin(limit, time.Until(deadline)); limit < time.Millisecond {
			limit = time.Millisecond
		}
	}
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

// No system call waits for one of several semaphores and can also be cancelled.
func (*semState) sleepInCrowd(context.Context) (slept, taken bool, err error) {
	return false, false, nil
}
