// Package glibc reaches POSIX semaphores as 64-bit glibc keeps them, with no C library. The
// layout is not a promised interface, so "semaconf probe" tries this code against the real one.
package glibc

import (
	"context"
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/external"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
)

// A semT is a sem_t, as in glibc's sysdeps/nptl/internaltypes.h.
//
// A waiter adds itself to the sleepers, and then sleeps on the count unless that is
// positive. A poster raises the count, and wakes one if it saw any sleepers as it did so.
type semT struct {
	data    atomic.Uint64 // the count in the low half, and the sleepers in the high half
	sharing atomic.Uint32
	_       [20]byte
}

const (
	size       = int(unsafe.Sizeof(semT{}))
	oneSleeper = 1 << 32
	shared     = 128 // A private semaphore has 0. To musl they mean the opposite.
)

// CountWord returns the low half of data, which comes second on a big-endian processor.
func (g *semT) CountWord() *atomic.Uint32 {
	one := uint64(1)
	second := (*[2]uint32)(unsafe.Pointer(&one))[1]
	return &(*[2]atomic.Uint32)(unsafe.Pointer(&g.data))[second]
}

// countIn fails for a count that glibc never writes. musl writes such a count to show that it has sleepers.
func countIn(data uint64) (int, error) {
	if int32(data) < 0 {
		return 0, errForeign()
	}
	return int(int32(data)), nil
}

func errForeign() error {
	return external.Noun.Mismatch("it has a count that glibc never writes, as it does while a musl program waits on it; %s", useLibc)
}

func (g *semT) Take() (bool, error) {
	for {
		data := g.data.Load()
		if int32(data) <= 0 {
			_, err := countIn(data)
			return false, err
		}
		if g.data.CompareAndSwap(data, data-1) {
			return true, nil
		}
	}
}

func (g *semT) TakeWithin(ctx context.Context, limit time.Duration) (taken bool, err error) {
	if uint32(g.data.Add(oneSleeper)) == 0 {
		err = sysfutex.Calls{}.Wait(g.CountWord(), 0, limit)
	}
	if err == nil && ctx.Err() == nil {
		taken, err = g.Take()
	}
	// A C waiter sleeps with no time limit, so a wake-up that may have been meant for us is passed on.
	if data := g.data.Add(^uint64(oneSleeper - 1)); !taken && int32(data) > 0 && data >= oneSleeper {
		sysfutex.Calls{}.Wake(g.CountWord(), 1)
	}
	return taken, err
}

func (g *semT) Raise() error {
	for data := g.data.Load(); uint32(data) < math.MaxInt32; data = g.data.Load() {
		if g.data.CompareAndSwap(data, data+1) {
			if data >= oneSleeper {
				sysfutex.Calls{}.Wake(g.CountWord(), 1)
			}
			return nil
		}
	}
	if _, err := g.Count(); err != nil {
		return err
	}
	return base.ErrOverflow
}

func (g *semT) Count() (int, error) { return countIn(g.data.Load()) }
