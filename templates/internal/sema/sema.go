package sema

import sembase "github.com/semaconf/semaconf/templates/internal/base"

// MaxLen is the most semaphores in one set, and the most permits in one pool.
// The system's own limits on sets may be lower.
const MaxLen = 1 << 20

// Errors are of type [*fs.PathError], except those of a context. Beside the
// values below, [errors.Is] matches [fs.ErrExist], [fs.ErrNotExist],
// [fs.ErrPermission], [fs.ErrClosed], [fs.ErrInvalid], [errors.ErrUnsupported]
// and the system's own error number. A call that another process keeps from
// creating, opening or removing a set or pool for 10 seconds fails with an error
// that matches [os.ErrDeadlineExceeded].
var (
	// ErrExhausted means that the system has no room for the set or pool, or that a pool
	// is too small for a request. The error's text names the limit, and how to raise a system's.
	ErrExhausted = sembase.ErrExhausted

	// ErrOverflow means that a count would pass MaxValue.
	ErrOverflow = sembase.ErrOverflow

	// ErrMismatch means that a file is not a set or pool that this build can use, or
	// that a set's semaphores are hidden from this process by its container.
	// Such a file is never changed or removed.
	ErrMismatch = sembase.ErrMismatch

	// ErrRemoved means that the set or pool is gone: it was removed, or destroyed from outside.
	// Every call returns it within 2 seconds of the file being deleted,
	// or of another set or pool being put at its path.
	ErrRemoved = sembase.ErrRemoved
)
