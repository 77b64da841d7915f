package futex

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A waiter may be better off looking again for a moment than going to sleep.
// That depends on how busy the machine is, so the whole process keeps one balance
// of the time that spinning has saved and wasted. It does not spin while that is
// negative, and each wait then adds spinAllowance, so that it tries again now and then.
const (
	spinLimit     = 12 * time.Microsecond // about what a sleep and a wake-up cost
	spinAllowance = 50 * time.Nanosecond
	spinMaxCredit = 10 * time.Millisecond // enough to ride out one preemption
	spinMaxDebt   = 5 * time.Millisecond
	spinLooks     = 400 // between yields of the processor
)

var (
	spinBalance atomic.Int32 // in nanoseconds; a race may lose an update, which does no harm
	spinAlone   = runtime.NumCPU() == 1
)

// spin is how a newcomer tries for a count. It reports whether it took one.
func (f *slot) spin(calls wait.Futex) (taken bool) {
	if f.starved.Load() != 0 {
		return false
	}
	// With one of Go's processors, a goroutine that would post cannot run
	// until the runtime notices that this one is asleep in the kernel.
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.Gosched()
		if f.take() {
			return true
		}
	}
	balance := time.Duration(spinBalance.Load())
	if balance < 0 {
		spinBalance.Store(int32(balance + spinAllowance))
		return f.take()
	}
	var spent time.Duration
	if taken = f.takeSoon(); !taken { // The first look is too quick to be worth timing.
		began := wait.Clock()
		// The number of yields is limited too, because a synctest bubble's clock stands still.
		for yields := 0; !taken && spent < spinLimit && yields < 100; yields++ {
			calls.Yield() // The poster may be waiting for this very processor.
			taken = f.takeSoon()
			spent = wait.Clock() - began
		}
	}
	balance -= spent
	if taken {
		balance += spinLimit
	}
	if balance < -spinMaxDebt {
		balance = -spinMaxDebt
	}
	if balance <= spinMaxCredit {
		spinBalance.Store(int32(balance))
	}
	return taken
}

// takeSoon looks for a count, for about as long as a system call takes.
func (f *slot) takeSoon() bool {
	for i := 0; i < spinLooks && !spinAlone; i++ {
		if f.take() {
			return true
		}
	}
	return f.take()
}
