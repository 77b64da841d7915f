package sema

import sembase "github.com/semaconf/semaconf/templates/internal/base"

// MaxLen is the most permits that one pool can hold.
const MaxLen = 1 << 20

// Errors are of type [*fs.PathError], except those of a context. Beside the
// values below, [errors.Is] matches [fs.ErrExist], [fs.ErrNotExist],
// [fs.ErrPermission], [fs.ErrClosed], [fs.ErrInvalid], [errors.ErrUnsupported]
// and the system's own error number. A call that another process keeps from
// creating, opening or removing a pool for 10 seconds fails with an error that
// matches [os.ErrDeadlineExceeded].
var (
	// ErrExhausted means that the system has no room for the pool, or that the
	// pool is too small for a request. The error's text names the limit.
	ErrExhausted = sembase.ErrExhausted

	// ErrOverflow is never returned by a pool.
	ErrOverflow = sembase.ErrOverflow

	// ErrMismatch means that a file is not a pool that this build can use.
	// Such a file is never changed or removed.
	ErrMismatch = sembase.ErrMismatch

	// ErrRemoved means that the pool is gone, through RemovePool or from outside.
	// Every call returns it within 2 seconds of the pool's file being deleted.
	ErrRemoved = sembase.ErrRemoved
)
