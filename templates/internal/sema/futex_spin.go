//go:build sema_futex

package sema

import (
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// A waiter may be better off looking again for a moment than going to sleep.
// Each semaphore keeps a balance of the time that such spinning has saved and
// wasted, and does not spin while the balance is negative. Each wait adds
// spinAllowance to a negative balance, so spinning is tried again now and then.
const (
	spinLimit     = 12 * time.Microsecond // about what a sleep and a wake-up cost
	spinAllowance = 50 * time.Nanosecond  // earned by each wait that does not spin
	spinMaxCredit = 10 * time.Millisecond // enough to ride out one preemption
	spinMaxDebt   = 5 * time.Millisecond
	spinLooks     = 400 // between yields of the processor
)

var spinAlone = runtime.NumCPU() == 1

type futexSpinner struct {
	balance atomic.Int32 // in nanoseconds; a race may lose an update, which does no harm
}

// spin reports whether it took a count.
func (sp *futexSpinner) spin(slot *futexSlot) (taken bool) {
	balance := time.Duration(sp.balance.Load())
	if balance < 0 {
		sp.balance.Store(int32(balance + spinAllowance))
		return false
	}
	var spent time.Duration
	if taken = slot.watch(); !taken { // The first look is too quick to be worth timing.
		// The number of yields is limited too, because a synctest bubble's clock stands still.
		for began, yields := semClock(), 0; !taken && spent < spinLimit && yields < 100; spent, yields = semClock()-began, yields+1 {
			// The poster may be waiting for this very processor.
			_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
			taken = slot.watch()
		}
	}
	if balance -= spent; taken {
		balance += spinLimit
	}
	if balance < -spinMaxDebt {
		balance = -spinMaxDebt
	}
	if balance <= spinMaxCredit {
		sp.balance.Store(int32(balance))
	}
	return taken
}

// watch looks for a count, for about as long as a system call takes.
func (f *futexSlot) watch() bool {
	for i := 0; i < spinLooks && !spinAlone; i++ {
		if f.take() {
			return true
		}
	}
	return f.take()
}
