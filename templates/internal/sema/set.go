//go:build sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Creating, opening and removing sets.
//
// Create builds a set in a draft file and then gives the file its real name, so
// no process sees half a set. The draft's header names the system's objects
// before they are made. If the creator is killed, the next process to lock the
// path finds the draft and destroys those objects, so nothing accumulates.

func openSet(path string) (*Set, error) { return openSetBy(path, semDeadline()) }

func openSetBy(path string, deadline time.Time) (*Set, error) {
	f, err := openSemFile(path)
	if err != nil {
		return nil, explainFileError(err)
	}
	set := newSet(f)
	if err = f.join(deadline); err == nil {
		// Joining found the first object, so any that is missing has been deleted.
		if err = attachObjects(f, set.sems); errors.Is(err, ErrRemoved) {
			err = f.markGone()
		}
	}
	if err != nil {
		f.release()
		if errors.Is(err, ErrRemoved) {
			err = fmt.Errorf("%w: %w", fs.ErrNotExist, err)
		}
		return nil, err
	}
	set.startUse()
	return set, nil
}

func newSet(f *semFile) *Set {
	set := &Set{file: f, sems: make([]Semaphore, f.Len)}
	use := &semUse{f}
	for i := range set.sems {
		s := &set.sems[i].impl
		s.file, s.use, s.index = f, use, i
	}
	return set
}

func openOrCreateSet(path string, c Config) (set *Set, err error) {
	deadline := semDeadline()
	err = semRetry(deadline, func() (err error) {
		if set, err = openSetBy(path, deadline); err == nil {
			set, err = acceptSet(set, c)
		} else if errors.Is(err, fs.ErrNotExist) {
			set, err = createSetBy(path, c, deadline)
		}
		if errors.Is(err, errSemPathTaken) {
			return fmt.Errorf("%w other processes to stop creating and removing the set", errSemWaiting)
		}
		return err
	})
	return set, err
}

// acceptSet returns an existing set if it meets c, and otherwise closes it.
func acceptSet(set *Set, c Config) (*Set, error) {
	var err error
	switch f := set.file; {
	case f.isNotPrivate(c.Mode):
		err = f.errNotMine()
	case set.Len() < c.Len:
		err = fmt.Errorf("%w: it has %d semaphores, not %d", ErrMismatch, set.Len(), c.Len)
	default:
		return set, nil
	}
	_ = set.Close() // The refusal is the error to report.
	return nil, err
}

// errSemPathTaken means that something exists at the set's own path, as opposed
// to a system object or a hidden file. It also matches fs.ErrExist.
var errSemPathTaken = fmt.Errorf("%w", errFileExists)

func createSet(path string, c Config) (*Set, error) { return createSetBy(path, c, semDeadline()) }

func createSetBy(path string, c Config, deadline time.Time) (*Set, error) {
	draft, unlock, err := lockPath(path, deadline)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := vacatePath(path, deadline); err != nil {
		return nil, err
	}
	return buildSet(draft, path, c, deadline)
}

// vacatePath makes sure that nothing is at path, removing only a dead set.
func vacatePath(path string, deadline time.Time) error {
	set, err := openSetBy(path, deadline)
	switch {
	case err == nil:
		_ = set.Close() // The set was opened only to see that it is alive.
		return errSemPathTaken
	case errors.Is(err, ErrRemoved):
		if err = destroySet(path, semGone, deadline); errors.Is(err, fs.ErrNotExist) {
			return nil // Another user has just removed it.
		}
		return err
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	if _, statErr := os.Lstat(path); statErr == nil {
		return &semCausedError{err, errFileExists} // The first error says what is there.
	}
	return err
}

func buildSet(draft, path string, c Config, deadline time.Time) (_ *Set, err error) {
	f, err := newDraft(draft, path, c.Len, semABI(), semFileSize(c.Len))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			f.release()
			_ = os.Remove(draft) // If the draft stays, the next holder of the lock removes it.
		}
	}()
	set := newSet(f)
	if err := createObjects(f, set.sems, c); err != nil {
		return nil, err
	}
	if err = f.publish(draft, c.Mode, deadline); err != nil {
		detachObjects(set.sems)
		_ = destroyObjects(f, true) // The earlier error is the one to report.
		if errors.Is(err, errFileExists) {
			return nil, errSemPathTaken
		}
		return nil, explainFileError(err)
	}
	set.startUse()
	return set, nil
}

// newDraft makes and maps a file that has a header and is otherwise zero.
func newDraft(draft, path string, n int, abi string, size int64) (*semFile, error) {
	fd, err := openNoFollow(draft, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, explainFileError(err)
	}
	f := &semFile{path: path, fd: fd}
	if f.info, err = fd.Stat(); err == nil {
		f.owner = fileOwner(f.info)
		f.semHeader = newSemHeader(n, f.owner, abi)
		err = f.fill(size)
	}
	if err != nil {
		f.release()
		_ = os.Remove(draft) // If the draft stays, the next holder of the lock removes it.
		return nil, explainFileError(err)
	}
	return f, nil
}

// publish gives a finished draft its real name.
func (f *semFile) publish(draft string, mode fs.FileMode, deadline time.Time) error {
	if err := semRetry(deadline, f.addUser); err != nil {
		return err
	}
	if err := f.fd.Chmod(mode); err != nil {
		return err
	}
	// Without this, a power cut could leave the name on disk but not the content.
	// Some file systems have nothing to sync, and say so with an error.
	if err := f.fd.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return publishFile(draft, f.path)
}

func removeSet(path string) error {
	deadline := semDeadline()
	unlock, err := lockPathToRemove(path, deadline)
	if err != nil {
		return err
	}
	defer unlock()
	return destroySet(path, semRemoved, deadline)
}

// destroySet removes the set at path. If why is semGone, it does so only if the
// set is dead. It marks the set first and deletes the file last, so that a
// second call finishes the work of one that was killed.
func destroySet(path string, why uint32, deadline time.Time) error {
	return withLockedSet(path, openSemFile, deadline, func(f *semFile) error {
		// Root may replace a set of its own making, and remove anyone's.
		if !f.isMine() && (currentUser() != 0 || why == semGone && f.Owner != 0) {
			return f.errNotMine()
		}
		if err := f.checkAlive(); err == nil && why == semGone {
			return errSemPathTaken
		} else if err != nil && !errors.Is(err, ErrRemoved) {
			return err
		}
		f.markDead(why)
		if !f.changedOwner() {
			if err := destroyObjects(f, false); err != nil {
				return err
			}
		}
		return withoutPath(deleteFile(path))
	})
}
