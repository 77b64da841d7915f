package base

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// The API documents these.
var (
	ErrExhausted = errors.New("out of semaphore resources")
	ErrOverflow  = errors.New("count would exceed MaxValue")
	ErrMismatch  = errors.New("not a matching semaphore set")
	ErrRemoved   = errors.New("semaphore set was removed")
)

// PathError adds the operation and the path to err, if it is not nil.
func PathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// WithoutPath drops a file name that the caller's own error will give.
func WithoutPath(err error) error {
	var pe *fs.PathError
	if errors.As(err, &pe) {
		return pe.Err
	}
	return err
}

// Caused returns an error that prints as its reason, but that errors.Is also matches to its cause.
func Caused(reason, cause error) error { return &causedError{reason, cause} }

type causedError struct{ reason, cause error }

func (e *causedError) Error() string   { return e.reason.Error() }
func (e *causedError) Unwrap() []error { return []error{e.reason, e.cause} }

// A Noun is what errors call a set, a pool or a semaphore.
type Noun string

// Mismatch returns an error that matches ErrMismatch.
func (n Noun) Mismatch(format string, args ...any) error {
	return Caused(fmt.Errorf("not a matching "+string(n)+": "+format, args...), ErrMismatch)
}

// Damaged is Mismatch for a file that no build can use.
func (n Noun) Damaged(how string) error {
	return n.Mismatch("%s; once no program is using it, delete it", how)
}

// Removed returns an error that matches ErrRemoved.
func (n Noun) Removed(how string) error {
	return Caused(fmt.Errorf("%s was removed%s", n, how), ErrRemoved)
}

// Gone is Removed for something that has vanished with no call to remove it.
func (n Noun) Gone() error {
	return n.Removed(" from outside: by a restart, rm, ipcrm, or systemd's RemoveIPC, which deletes a user's IPC objects at logout (see logind.conf)")
}

// Quote returns path as one word for a shell, to be part of a command in an error.
func Quote(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if strings.Trim(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
