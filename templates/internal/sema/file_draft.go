//go:build sema

package sema

import (
	"bufio"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A new file is built as a draft and then given its real name, so no process sees
// half of it. The draft's header names the system's objects before they are made.
// If the creator is killed, the next process to lock the path finds the draft and
// destroys those objects, so nothing accumulates.
//
// The path's lock is a hidden file beside the draft. Each user has their own, since
// users cannot delete each other's files in /tmp. Between users no more is needed:
// linking a draft into place cannot replace anything, and a file is deleted only by
// a process that has locked that file itself.

var errSemNoRoom = errors.New("the file system that holds the file is full")

// lockPath waits until this user's other callers cannot create or remove a file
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
	if err := reclaimDraft(stem+".new", path); err != nil {
		unlock()
		return "", nil, fmt.Errorf("cannot clear away %s, which an interrupted call left: %w", stem+".new", err)
	}
	return stem + ".new", unlock, nil
}

// reclaimDraft clears away what a killed process left behind.
func reclaimDraft(draft, path string) error {
	info, err := os.Lstat(draft)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return withoutPath(err)
	}
	// When root removes another user's file, checkDeletable gives that file the draft's name too.
	named, _ := os.Lstat(path)
	if !info.Mode().IsRegular() || fileOwner(info) != currentUser() && !os.SameFile(info, named) {
		return fmt.Errorf("%w: it is not this user's file; delete it", fs.ErrPermission)
	}
	if err := destroyDraftObjects(draft); err != nil {
		return err
	}
	return withoutPath(deleteFile(draft))
}

func destroyDraftObjects(draft string) error {
	f, err := readSemFile(semSetNoun, draft, os.O_RDONLY)
	if errors.Is(err, ErrMismatch) { // The draft was cut short before any object was made.
		return nil
	} else if err != nil {
		return err
	}
	defer f.release()
	// A draft with a second name has been published, so its objects are in use.
	if linkCount(f.fd) != 1 || !f.namesObjects() || f.Owner != f.owner() {
		return nil
	}
	if err := f.checkABI(semABI()); err != nil {
		return err
	}
	return destroyObjects(f, true)
}

// build makes a new file as the draft, and gives it its real name.
func (u *semUse) build(draft string) error {
	f, err := openDescriptor(draft, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft) }() // If the draft stays, the next holder of the lock removes it.
	u.file, f.noun, f.path = f, u.contents.noun, u.path
	f.semHeader = newSemHeader(u.config.Len, f.owner(), u.contents.abi)
	if err = f.fill(u.contents.newSlot(u.config.Value)); err == nil {
		err = u.contents.create()
	}
	if err != nil {
		f.release()
		return err
	}
	if err = f.publish(draft, u.config.Mode, u.deadline); err != nil {
		_ = u.contents.destroy(semRemoved) // The earlier error is the one to report.
		u.contents.release()
	}
	if errors.Is(err, errFileExists) {
		return errSemPathTaken
	}
	return explainFileError(err)
}

// fill writes every byte of a new file, and then maps it. Touching a hole in a
// mapping on a full file system would raise SIGBUS, and on some systems Sync
// leaves out what was written through a mapping.
func (f *semFile) fill(slot []byte) error {
	w := bufio.NewWriterSize(f.fd, 32<<10)
	_, _ = w.Write(f.encode()) // Flush reports the failure of any Write.
	for i := uint32(0); i < f.Len; i++ {
		_, _ = w.Write(slot)
	}
	if err := w.Flush(); err != nil {
		return explainFileError(err)
	}
	return f.mapMemory(semHeaderSize + int64(f.Len)*int64(len(slot)))
}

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
