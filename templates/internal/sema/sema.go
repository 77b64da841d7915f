package sema

import sembase "github.com/semaconf/semaconf/templates/internal/base"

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
	ErrExhausted = sembase.ErrExhausted

	// ErrOverflow means that a count would pass MaxValue.
	ErrOverflow = sembase.ErrOverflow

	// ErrMismatch means that a file is not a set that this build can use, or
	// that the set's semaphores are hidden from this process by its container.
	// Such a file is never changed or removed.
	ErrMismatch = sembase.ErrMismatch

	// ErrRemoved means that the set is gone, through Remove or from outside.
	// Every call returns it within 2 seconds of the set's file being deleted,
	// or of another set being put at its path.
	ErrRemoved = sembase.ErrRemoved
)
