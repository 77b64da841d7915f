package sema

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// Kind is the kind of semaphore that this build uses:
// "unnamed", "named", "sysv", "win32" or "none".
const Kind = backendKind

// Via is how this build reaches its semaphores:
// "futex", "syscall", "libc" or "kernel32", and empty if Kind is "none".
const Via = backendVia

// MaxValue is the highest count that a semaphore can hold. It is at least 32767.
const MaxValue = backendMaxValue

// MaxLen is the most semaphores that one set can hold.
// The system's own limits may be lower.
const MaxLen = 1 << 20

// Errors are of type [*fs.PathError], except those of a context. Beside the
// values below, [errors.Is] matches [fs.ErrExist], [fs.ErrNotExist],
// [fs.ErrPermission], [fs.ErrClosed], [fs.ErrInvalid], [errors.ErrUnsupported]
// and the system's own error number. A call that another process keeps from
// creating, opening or removing a set for 10 seconds fails with an error that
// matches [os.ErrDeadlineExceeded].
var (
	// ErrExhausted means that the system has no room for the set.
	// The error's text names the limit and how to raise it.
	ErrExhausted = errors.New("out of semaphore resources")

	// ErrOverflow means that a count would pass MaxValue.
	ErrOverflow = errors.New("count would exceed MaxValue")

	// ErrMismatch means that a file is not a set that this build can use, or
	// that the set's semaphores are hidden from this process by its container.
	// Such a file is never changed or removed.
	ErrMismatch = errors.New("not a matching semaphore set")

	// ErrRemoved means that the set is gone, through Remove or from outside.
	// Every call returns it within 2 seconds of the set's file being deleted,
	// or of another set being put at its path.
	ErrRemoved = errors.New("semaphore set was removed")
)

// Config describes a new set.
type Config struct {
	Len   int         // semaphores in the set; 0 means 1
	Value int         // the starting count of each
	Mode  fs.FileMode // 0 means 0o600; the umask does not trim it
}

// A Set is a fixed number of counting semaphores shared between processes,
// named by the path of a file. Put that file on a local file system, and
// delete it only with [Remove].
//
// A set lasts until it is removed. A restart of the machine also ends it, except
// that an unnamed set outside Linux lasts as long as its file. On Windows a set
// ends when the last process closes it, and an unnamed one on NetBSD when its
// creator exits.
//
// Sets and their semaphores are safe for use by many goroutines.
type Set struct {
	impl *semOwner
	sems []Semaphore
}

// A Semaphore is one counter of a [Set].
//
// A Post happens before the Wait or TryWait that takes its count, across
// processes too: writes to shared memory made before one are seen after the
// other. As in POSIX, a count has no owner, so one taken by a process that
// dies is not given back.
type Semaphore struct {
	impl semRef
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
	c, err := c.withDefaults()
	if err != nil {
		return nil, semError("create", path, err)
	}
	set, err := createSet(path, c)
	return set, semError("create", path, err)
}

// Open opens an existing set. It does not follow a symbolic link at path.
// If the file has outlived its semaphores, the error matches both [ErrRemoved]
// and [fs.ErrNotExist].
func Open(path string) (*Set, error) {
	set, err := openSet(path)
	return set, semError("open", path, err)
}

// OpenOrCreate opens the set at path, creating it if need be. Of any number
// of racing callers, one creates it. An existing set keeps its counts, mode
// and length, and is refused if it is shorter than c.Len, or if c.Mode asks
// for a private set and it belongs to another ordinary user.
func OpenOrCreate(path string, c Config) (*Set, error) {
	c, err := c.withDefaults()
	if err != nil {
		return nil, semError("open", path, err)
	}
	set, err := openOrCreateSet(path, c)
	return set, semError("open", path, err)
}

// Remove destroys the set at path. Calls on it in every process, waiting ones
// included, then return [ErrRemoved]. Only its owner or root may remove a set.
func Remove(path string) error {
	return semError("remove", path, removeSet(path))
}

// Len returns the number of semaphores in the set.
func (s *Set) Len() int { return len(s.sems) }

// At returns semaphore i. It panics unless 0 <= i < Len().
func (s *Set) At(i int) *Semaphore { return &s.sems[i] }

// Close ends this use of the set and leaves it in place for others.
// Calls through s, waiting ones included, then return [fs.ErrClosed].
// The set's descriptor and memory have been given back when Close returns.
func (s *Set) Close() error { return s.impl.closeSet() }

// Wait takes one from the count, blocking until it can or until ctx is done,
// when it returns ctx.Err(). An error means that nothing was taken.
// Waiters are served in no promised order. Inside a testing/synctest bubble,
// a Wait that would block fails with [errors.ErrUnsupported].
func (s *Semaphore) Wait(ctx context.Context) error { return s.impl.wait(ctx) }

// TryWait takes one from the count unless it is zero, and reports whether it did.
func (s *Semaphore) TryWait() (bool, error) { return s.impl.tryWait() }

// Post adds one to the count and lets one waiter go on.
// At MaxValue it returns [ErrOverflow].
func (s *Semaphore) Post() error { return s.impl.post() }

// Reset sets the count to zero.
func (s *Semaphore) Reset() error { return s.impl.reset() }

// Value returns the count, which may have changed by the time it is read.
// Where the system cannot tell, the error matches [errors.ErrUnsupported].
func (s *Semaphore) Value() (int, error) { return s.impl.value() }

// Identity returns the system's name for the semaphore.
func (s *Semaphore) Identity() Identity { return s.impl.identity() }

func (c Config) withDefaults() (Config, error) {
	if c.Len == 0 {
		c.Len = 1
	}
	if c.Mode == 0 {
		c.Mode = 0o600
	}
	switch {
	case c.Len < 0 || c.Len > MaxLen:
		return c, fmt.Errorf("%w: Len %d is not between 0 and MaxLen (%d)", fs.ErrInvalid, c.Len, MaxLen)
	case c.Value < 0:
		return c, fmt.Errorf("%w: Value %d is negative", fs.ErrInvalid, c.Value)
	case c.Value > MaxValue:
		return c, fmt.Errorf("%w: Value %d: %w (%d)", fs.ErrInvalid, c.Value, ErrOverflow, MaxValue)
	case c.Mode&^fs.ModePerm != 0 || c.Mode&0o600 != 0o600:
		return c, fmt.Errorf("%w: Mode %#o must be permission bits that let the owner read and write", fs.ErrInvalid, uint32(c.Mode))
	}
	return c, nil
}

// semError adds the operation and the path to err, if it is not nil.
func semError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "semaphore " + op, Path: path, Err: err}
}
