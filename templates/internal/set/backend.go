// Package set makes a set of semaphores from a shared file and a [Backend]. It has
// all that the back ends share, and imports none of them.
//
// A set's objects are what the system keeps for it outside the file, such as named
// semaphores or System V kernel sets. An unnamed set has none.
package set

import (
	"context"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/waiter"
)

// A Backend is one kind of semaphore. Its package also has a constant MaxValue,
// which is the highest count.
//
// The objects that the system keeps for a set must take their names from the file's
// header alone, so that another process can find and destroy them.
type Backend interface {
	Traits() Traits

	// Create makes the objects for a new set, with the counts and mode in s.Config.
	// If it fails, it leaves no object behind. It may also do what Open does, unless
	// handles point into the file, which is mapped again once it has its name.
	Create(s *Set) error

	// Open gives each of s.Sems its Handle. If it fails, those that it gave are closed.
	Open(s *Set) error

	// Find returns ErrRemoved if the object for semaphore i does not exist.
	Find(f *file.File, i int) error

	// Destroy destroys those of a set's objects that exist. The maker of a draft may
	// have died at any step.
	Destroy(f *file.File, isDraft bool) error
}

// Traits are the facts about a Backend. Only the first two are required.
type Traits struct {
	ABI      string // what builds must agree on to share a set; its first word is the kind
	MaxValue int

	StopsAtMax      bool   // Raise refuses to pass MaxValue, so Post need not check
	TimedWait       bool   // TakeWithin works, so waiters need not poll
	EndsWithHandles bool   // the objects are destroyed when their last handle is closed
	StateSize       int    // the bytes of state that a semaphore has outside the kernel
	Home            string // a file that stands for the place where this thread would look for objects

	// Interrupter, if it is not nil, can end TakeWithin early. Sleeps are then long,
	// so destroying the object must end them too.
	Interrupter waiter.Interrupter

	// NewSlot returns a semaphore's bytes in a new file, if it has any.
	// Without TimedWait, the first ClaimSize of them are this package's.
	NewSlot func(value int) []byte

	// IsGone reports whether a Handle's error means that its object has been destroyed.
	IsGone func(error) bool

	// WakeAll ends the sleeps in every process, for a set that has just died.
	WakeAll func(*file.File)
}

// A Handle is one open semaphore. Many goroutines may use it, but none after Close.
type Handle interface {
	// Take takes one from the count unless it is zero.
	Take() (taken bool, err error)

	// TakeWithin is Take, but may sleep in the kernel once, for at most limit.
	TakeWithin(ctx context.Context, limit time.Duration) (taken bool, err error)

	Raise() error
	Zero() error
	Count() (int, error)
	Identity() base.Identity
	Close()
}

// A Sleeper is a Handle whose sleeps can be interrupted, and that has a Wait and a Post of
// its own. The API calls those directly, since a further call would show in their cost.
type Sleeper interface {
	base.Semaphore

	// Interrupt ends this process's sleeps, for a set that is being closed.
	Interrupt()
}

// MaxValue is a count that every system allows. It also bounds the work of Drain.
const MaxValue = 32767

// Drain is Zero for a system that has no call for that. It gives up in the end,
// so that busy posters cannot keep it going for ever.
func Drain(h Handle) error {
	for i := 0; i < 32*MaxValue; i++ {
		if taken, err := h.Take(); !taken {
			return err
		}
	}
	return nil
}
