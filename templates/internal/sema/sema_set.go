package sema

import (
	"context"
	"io/fs"
	"runtime"

	sembase "github.com/semaconf/semaconf/templates/internal/base"
)

// Kind is the kind of semaphore that this build uses:
// "unnamed", "named", "sysv", "win32" or "none".
const Kind = semKind

// Via is how this build reaches its semaphores:
// "futex", "syscall", "libc" or "kernel32", and empty if Kind is "none".
const Via = semVia

// MaxValue is the highest count that a semaphore can hold. It is at least 32767.
const MaxValue = semMaxValue

// Config describes a new set.
type Config struct {
	Len   int         // semaphores in the set; 0 means 1
	Value int         // the starting count of each
	Mode  fs.FileMode // 0 means 0o600; the umask does not trim it

	// Values gives each semaphore a starting count of its own, in place of Value.
	// Len must then be 0, or the number of counts.
	Values []int
}

// A Set is a fixed number of counting semaphores shared between processes,
// named by the path of a file. Put that file on a local file system, and
// delete it only with [Remove].
//
// A set lasts until it is removed. A restart of the machine also ends it, except
// that an unnamed set outside Linux, FreeBSD and macOS lasts as long as its file.
// On Windows a set ends when the last process closes it, and an unnamed one on
// NetBSD when its creator exits.
//
// Sets and their semaphores are safe for use by many goroutines.
type Set struct {
	owner *semOwner
	sems  []Semaphore
}

// A semOwner is pointed to by a Set and its Semaphores and by nothing else, so it is
// collected when the program has dropped them all. Their array would serve too, but
// a finalizer on a large object can crash Go's collector.
type semOwner struct{ sembase.Set }

// A Semaphore is one counter of a [Set].
//
// A Post happens before the Wait or TryWait that takes its count, across
// processes too: writes to shared memory made before one are seen after the
// other. As in POSIX, a count has no owner, so one taken by a process that
// dies is not given back.
type Semaphore struct {
	impl  sembase.Semaphore
	owner *semOwner // Each call keeps it alive, so that the set is not closed under the call.
}

// An Identity tells a program in another language where to find a semaphore.
// Only the fields for this build's Kind are set.
type Identity struct {
	Name   string // "named", "win32": the name for sem_open or OpenSemaphore
	ID     int    // "sysv": the set's identifier for semop
	Index  int    // "sysv": the semaphore's number in that set
	Offset int64  // "unnamed": its place in the set's file; a sem_t only if Via is "libc"
}

// Create makes a set and opens it. Other processes see the whole set or none.
// If path is taken the error matches [fs.ErrExist], but if the caller's own
// set is there and its semaphores are gone, as after a restart, it is replaced.
func Create(path string, c Config) (*Set, error) {
	return semStart("create", path, c, sembase.Sets.Create)
}

// Open opens an existing set. It does not follow a symbolic link at path.
// If the file has outlived its semaphores, the error matches both [ErrRemoved]
// and [fs.ErrNotExist].
func Open(path string) (*Set, error) {
	return semStart("open", path, Config{}, func(sets sembase.Sets, path string, _ sembase.Config) (sembase.Set, error) {
		return sets.Open(path)
	})
}

// OpenOrCreate opens the set at path, creating it if need be. Of any number
// of racing callers, one creates it. An existing set keeps its counts, mode
// and length, and is refused if it is shorter than c.Len, or if c.Mode asks
// for a private set and it belongs to another ordinary user.
func OpenOrCreate(path string, c Config) (*Set, error) {
	return semStart("open", path, c, sembase.Sets.OpenOrCreate)
}

// Remove destroys the set at path. Calls on it in every process, waiting ones
// included, then return [ErrRemoved]. Only its owner or root may remove a set.
func Remove(path string) error {
	err := semUnsupported
	if err == nil {
		err = semSets.Remove(path)
	}
	return sembase.PathError("semaphore remove", path, err)
}

// Len returns the number of semaphores in the set.
func (s *Set) Len() int { return len(s.sems) }

// At returns semaphore i. It panics unless 0 <= i < Len().
func (s *Set) At(i int) *Semaphore { return &s.sems[i] }

// Close ends this use of the set and leaves it in place for others.
// Calls through s, waiting ones included, then return [fs.ErrClosed].
// The set's descriptor and memory have been given back when Close returns.
func (s *Set) Close() error {
	runtime.SetFinalizer(s.owner, nil)
	return s.owner.Close()
}

// Wait takes one from the count, blocking until it can or until ctx is done,
// when it returns ctx.Err(). An error means that nothing was taken.
// Waiters are served in no promised order. Inside a testing/synctest bubble,
// a Wait that would block fails with [errors.ErrUnsupported].
func (s *Semaphore) Wait(ctx context.Context) error {
	err := s.impl.Wait(ctx)
	runtime.KeepAlive(s)
	return err
}

// TryWait takes one from the count unless it is zero, and reports whether it did.
func (s *Semaphore) TryWait() (bool, error) {
	defer runtime.KeepAlive(s)
	return s.impl.TryWait()
}

// Post adds one to the count and lets one waiter go on.
// At MaxValue it returns [ErrOverflow].
func (s *Semaphore) Post() error {
	err := s.impl.Post()
	runtime.KeepAlive(s)
	return err
}

// Reset sets the count to zero.
func (s *Semaphore) Reset() error {
	defer runtime.KeepAlive(s)
	return s.impl.Reset()
}

// Value returns the count, which may have changed by the time it is read.
// Where the system cannot tell, the error matches [errors.ErrUnsupported].
func (s *Semaphore) Value() (int, error) {
	defer runtime.KeepAlive(s)
	return s.impl.Value()
}

// Identity returns the system's name for the semaphore.
func (s *Semaphore) Identity() Identity { return Identity(s.impl.Identity()) }

// semStart opens a set in the given way, and hands it to the program.
func semStart(op, path string, c Config, open func(sembase.Sets, string, sembase.Config) (sembase.Set, error)) (*Set, error) {
	owner := new(semOwner)
	checked, err := sembase.Config(c).WithDefaults(MaxValue)
	if err == nil {
		err = semUnsupported
	}
	if err == nil {
		owner.Set, err = open(semSets, path, checked)
	}
	if err != nil {
		return nil, sembase.PathError("semaphore "+op, path, err)
	}
	runtime.SetFinalizer(owner, (*semOwner).Forget)
	sems := make([]Semaphore, owner.Len())
	for i := range sems {
		sems[i] = Semaphore{impl: owner.At(i), owner: owner}
	}
	return &Set{owner: owner, sems: sems}, nil
}
