package interrupt

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
	"github.com/semaconf/semaconf/templates/internal/waiter"
)

// sleepUntilSignal sleeps in the kernel until a signal comes, and fails the test if none does.
func sleepUntilSignal(t *testing.T) (bool, error) {
	began := time.Now()
	err := sysfutex.Calls{}.Wait(new(atomic.Uint32), 0, sematest.Ample)
	if time.Since(began) >= sematest.Ample {
		t.Error("nothing ended the sleep")
	}
	return false, err
}

func never() bool { return false }

func TestSignalBeforeTheSleepIsRepeated(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	_, err := BySignal{}.SleepLong(ctx, new(waiter.Queue), time.Hour, never, func(time.Duration) (bool, error) {
		cancel()
		time.Sleep(sematest.Brief)
		return sleepUntilSignal(t)
	})
	sematest.Must(t, err)
}

// The sleep outlasts its limit, as sem_timedwait does when the clock is set back.
func TestDeadlineEndsAnOverlongSleep(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), sematest.Brief)
	defer cancel()
	_, err := BySignal{}.SleepLong(ctx, new(waiter.Queue), sematest.Brief, never, func(time.Duration) (bool, error) { return sleepUntilSignal(t) })
	sematest.Must(t, err)
}

// An Interrupt that came just before found no sleeper, and will not come again.
func TestNoSleepBeginsAfterItsEnd(t *testing.T) {
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	for ctx, hasEnded := range map[context.Context]bool{cancelled: false, context.Background(): true} {
		_, err := BySignal{}.SleepLong(ctx, new(waiter.Queue), time.Hour, func() bool { return hasEnded }, func(time.Duration) (bool, error) {
			t.Errorf("a sleep began with the context's error %v, and hasEnded %v", ctx.Err(), hasEnded)
			return false, nil
		})
		sematest.Must(t, err)
	}
}
