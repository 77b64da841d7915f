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
	"time"
)

// Two locks keep Create and Remove apart.
//
// The path's lock is a hidden file beside the set's. It protects the draft, and
// each user has their own, since users cannot delete each other's files in /tmp.
//
// Between users, linking a draft into place cannot replace anything, and a set's
// file is deleted only by a process that has locked that file.

// semPatience is how long a call waits for another process to get out of its way.
var semPatience = 10 * time.Second

func semDeadline() time.Time { return time.Now().Add(semPatience) }

var (
	// errSemWaiting starts the error of an attempt that is worth repeating.
	errSemWaiting = errors.New("waiting for")

	errSemNoRoom = errors.New("the file system that holds the set's file is full")
)

// semRetry repeats try for as long as it is waiting for something, up to the
// deadline. No lock is ever waited for in the kernel, because such a wait has no
// time limit, and can fail with a false report of deadlock.
func semRetry(deadline time.Time, try func() error) error {
	for pause := 100 * time.Microsecond; ; pause = semMin(2*pause, 5*time.Millisecond) {
		err := try()
		if !errors.Is(err, errSemWaiting) || errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w after %v of %w", os.ErrDeadlineExceeded, semPatience, err)
		}
		time.Sleep(pause)
	}
}

// lockPath waits until this user's other callers cannot create or remove a set
// at path. It returns the name for a draft, which does not exist.
func lockPath(path string, deadline time.Time) (draft string, unlock func(), err error) {
	dir, name := filepath.Split(path)
	if name == "" {
		return "", nil, fmt.Errorf("%w: the path has no file name", fs.ErrInvalid)
	}
	// The name is hashed because it may already be as long as a name can be.
	// It is put in lower case first because the file system may ignore case.
	hash := fnv.New64a()
	hash.Write([]byte(strings.ToLower(name)))
	stem := fmt.Sprintf("%s.sema-%d-%016x", dir, currentUser(), hash.Sum64())

	if unlock, err = lockFile(stem+".lock", deadline); err != nil {
		if _, statErr := os.Lstat(path); statErr == nil && errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w (and the %w)", err, fs.ErrExist)
		}
		return "", nil, err
	}
	if err := reclaimDraft(stem + ".new"); err != nil {
		unlock()
		return "", nil, fmt.Errorf("cannot clear away %s, which an interrupted Create left: %w", stem+".new", err)
	}
	return stem + ".new", unlock, nil
}

// lockPathToRemove is lockPath for a caller that needs no draft. If there is no
// room for the lock's file, then no one holds that lock either. Removing things
// is how a user makes room, so the caller may go on.
func lockPathToRemove(path string, deadline time.Time) (unlock func(), err error) {
	if _, unlock, err = lockPath(path, deadline); errors.Is(err, errSemNoRoom) {
		return func() {}, nil
	}
	return unlock, err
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
		return fmt.Errorf("%w: it is not this user's file; delete it", fs.ErrPermission)
	}
	f, err := readSemFile(draft, os.O_RDONLY)
	if err == nil {
		err = f.destroyDraft()
		f.release()
	} else if errors.Is(err, ErrMismatch) { // It was cut short before any object was made.
		err = nil
	}
	if err != nil {
		return explainFileError(err)
	}
	return withoutPath(os.Remove(draft))
}

func (f *semFile) destroyDraft() error {
	// A draft with a second name has been published, so its objects are in use.
	if linkCount(f.fd) != 1 || !f.namesObjects() || f.changedOwner() {
		return nil
	}
	if err := f.checkUsable(f.path); err != nil {
		return err
	}
	return destroyObjects(f, true)
}

// withLockedSet opens the set at path, and runs fn while no one else can delete its file.
func withLockedSet(path string, open func(string) (*semFile, error), deadline time.Time, fn func(*semFile) error) error {
	return semRetry(deadline, func() error {
		f, err := open(path)
		if err != nil {
			return explainFileError(err)
		}
		defer f.release()
		unlock, err := f.lock()
		if err != nil {
			return err
		}
		defer unlock()
		if now, err := identify(path); err != nil || !os.SameFile(now, f.info) {
			return fmt.Errorf("%w other processes to stop replacing the set", errSemWaiting)
		}
		return fn(f)
	})
}
