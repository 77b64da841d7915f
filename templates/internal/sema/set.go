//go:build sema

package sema

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Creating, opening and removing sets.
//
// Create builds a set in a draft file and then gives the file its real name, so
// no process sees half a set. The draft's header names the system's objects
// before they are made. If the creator is killed, the next process to lock the
// path finds the draft and destroys those objects, so nothing accumulates.

func openSet(path string) (*Set, error) {
	f, err := openSemFile(path)
	if err != nil {
		return nil, explainFileError(err)
	}
	set := newSet(f)
	if err = f.state(); err == nil && f.predatesBoot() {
		err = errSemGone
	}
	if err == nil {
		err = attachObjects(f, set.sems)
	}
	if err != nil {
		f.release()
		if errors.Is(err, ErrRemoved) {
			err = fmt.Errorf("%w: %w", fs.ErrNotExist, err)
		}
		return nil, err
	}
	return set, nil
}

func newSet(f *semFile) *Set {
	set := &Set{file: f, sems: make([]Semaphore, f.Len)}
	for i := range set.sems {
		s := &set.sems[i].impl
		s.file, s.index = f, i
	}
	return set
}

func openOrCreateSet(path string, c Config) (*Set, error) {
	for {
		set, err := openSet(path)
		if err == nil {
			return acceptSet(set, c)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if set, err = createSet(path, c); !errors.Is(err, errSemPathTaken) {
			return set, err
		}
	}
}

// acceptSet returns an existing set if it meets c, and otherwise closes it.
func acceptSet(set *Set, c Config) (*Set, error) {
	var err error
	switch f := set.file; {
	case c.Mode&0o077 == 0 && !f.isMine() && f.owner != 0:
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

func createSet(path string, c Config) (set *Set, err error) {
	err = withPathLock(path, func(draft string) error {
		if err := vacatePath(path); err != nil {
			return err
		}
		set, err = buildSet(draft, path, c)
		return err
	})
	return set, err
}

// vacatePath makes sure that nothing is at path, removing only a dead set.
func vacatePath(path string) error {
	set, err := openSet(path)
	switch {
	case err == nil:
		_ = set.Close() // The set was opened only to see that it is alive.
		return errSemPathTaken
	case errors.Is(err, ErrRemoved):
		return destroySet(path, semGone)
	}
	if _, err = os.Lstat(path); err == nil {
		return errSemPathTaken
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return withoutPath(err)
}

func buildSet(draft, path string, c Config) (_ *Set, err error) {
	fd, err := openNoFollow(draft, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, explainFileError(err)
	}
	f := &semFile{path: path, fd: fd}
	defer func() {
		if err != nil {
			f.release()
			_ = os.Remove(draft) // If the draft stays, the next holder of the lock removes it.
		}
	}()
	info, err := fd.Stat()
	if err != nil {
		return nil, explainFileError(err)
	}
	f.owner = fileOwner(info)
	f.semHeader = newSemHeader(c.Len, f.owner)
	if err := f.fill(); err != nil {
		return nil, explainFileError(err)
	}
	set := newSet(f)
	if err := createObjects(f, set.sems, c); err != nil {
		return nil, err
	}
	if err = fd.Chmod(c.Mode); err == nil {
		err = publishFile(draft, path)
	}
	if err != nil {
		detachObjects(set.sems)
		_ = destroyObjects(f, true) // The earlier error is the one to report.
		if errors.Is(err, errFileExists) {
			return nil, errSemPathTaken
		}
		return nil, explainFileError(err)
	}
	return set, nil
}

func removeSet(path string) error {
	return withPathLock(path, func(string) error { return destroySet(path, semRemoved) })
}

// destroySet marks the set first and deletes its file last, so that a second
// call finishes the work of one that was killed.
func destroySet(path string, why uint32) error {
	f, err := openSemFile(path)
	if err != nil {
		return explainFileError(err)
	}
	defer f.release()
	if !f.isMine() && (currentUser() != 0 || why != semRemoved) {
		return f.errNotMine()
	}
	f.markDead(why)
	if err := destroyObjects(f, false); err != nil {
		return err
	}
	return withoutPath(deleteFile(path))
}

// withPathLock runs fn while this user's other processes cannot create or
// remove a set at path. It passes the name of the draft, which does not exist.
func withPathLock(path string, fn func(draft string) error) error {
	dir, name := filepath.Split(path)
	if name == "" {
		return fmt.Errorf("%w: the path has no file name", fs.ErrInvalid)
	}
	// The name is hashed because it may already be as long as a name can be.
	// It is put in lower case first because the file system may ignore case.
	hash := fnv.New64a()
	hash.Write([]byte(strings.ToLower(name)))
	stem := fmt.Sprintf("%s.sema-%d-%016x", dir, currentUser(), hash.Sum64())

	unlock, err := lockFile(stem + ".lock")
	if err != nil {
		if _, statErr := os.Lstat(path); statErr == nil && errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w (and the %w)", err, fs.ErrExist)
		}
		return err
	}
	defer unlock()
	if err := reclaimDraft(stem + ".new"); err != nil {
		return fmt.Errorf("cannot clear away %s: %w", stem+".new", err)
	}
	return fn(stem + ".new")
}

// reclaimDraft clears away what a killed Create left behind.
func reclaimDraft(draft string) error {
	info, err := os.Lstat(draft)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return withoutPath(err)
	}
	if !info.Mode().IsRegular() || fileOwner(info) != currentUser() {
		return fmt.Errorf("%w: it is not this user's file", fs.ErrPermission)
	}
	// A draft that cannot be opened was cut short before any object was made.
	// A draft with a second name has been published, so its objects are in use.
	if f, err := openSemFile(draft); err == nil {
		if linkCount(f.fd) == 1 {
			err = destroyObjects(f, true)
		}
		f.release()
		if err != nil {
			return err
		}
	}
	return withoutPath(os.Remove(draft))
}
