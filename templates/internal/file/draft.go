package file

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

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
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

var errNoRoom = errors.New("the file system that holds the file is full")

// lockPath waits until this user's other callers cannot create or remove a file
// at the path. It returns the name for a draft, which does not exist.
func (u *Use) lockPath() (draft string, unlock func(), err error) {
	path := u.Path
	dir, name := filepath.Split(path)
	if name == "" {
		return "", nil, fmt.Errorf("%w: the path has no file name", fs.ErrInvalid)
	}
	// The name is hashed because it may already be as long as a name can be.
	// It is put in lower case first because the file system may ignore case.
	hash := fnv.New64a()
	hash.Write([]byte(strings.ToLower(name)))
	stem := fmt.Sprintf("%s.sema-%d-%016x", dir, Sys.User(), hash.Sum64())

	if unlock, err = Sys.LockFile(stem+".lock", u.deadline); err != nil {
		if _, statErr := os.Lstat(path); statErr == nil && errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w (and the %w)", err, fs.ErrExist)
		}
		return "", nil, err
	}
	if err := u.reclaimDraft(stem + ".new"); err != nil {
		unlock()
		return "", nil, fmt.Errorf("cannot clear away %s, which an interrupted call left: %w", stem+".new", err)
	}
	return stem + ".new", unlock, nil
}

// reclaimDraft clears away what a killed process left behind.
func (u *Use) reclaimDraft(draft string) error {
	info, err := os.Lstat(draft)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return base.WithoutPath(err)
	}
	// When root removes another user's file, checkDeletable gives that file the draft's name too.
	named, _ := os.Lstat(u.Path)
	if !info.Mode().IsRegular() || Sys.Owner(info) != Sys.User() && !os.SameFile(info, named) {
		return fmt.Errorf("%w: it is not this user's file; delete it", fs.ErrPermission)
	}
	if err := u.destroyDraftObjects(draft); err != nil {
		return err
	}
	return base.WithoutPath(Sys.Delete(draft))
}

func (u *Use) destroyDraftObjects(draft string) error {
	f, err := Read(u.Contents.Noun, draft, os.O_RDONLY)
	if errors.Is(err, base.ErrMismatch) { // The draft was cut short before any object was made.
		return nil
	} else if err != nil {
		return err
	}
	defer f.Release()
	// A draft with a second name has been published, so its objects are in use.
	if Sys.linkCount(f.FD) != 1 || !f.NamesObjects() || f.Maker != f.Owner() || f.IsCopy() {
		return nil
	}
	if err := f.checkABI(u.Contents.ABI); err != nil {
		return err
	}
	return u.Contents.DestroyDraft(f)
}

// build makes a new file as the draft, and gives it its real name.
func (u *Use) build(draft string) error {
	f, err := OpenDescriptor(draft, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft) }() // If the draft stays, the next holder of the lock removes it.
	u.File, f.Noun, f.Path = f, u.Contents.Noun, u.Path
	f.Header = NewHeader(u.Config.Len, f.Owner(), u.Contents.ABI)
	if err = f.fill(u.Contents.NewSlot(u.Config.Value)); err == nil {
		err = u.Contents.Create()
	}
	if err != nil {
		f.Release()
		return err
	}
	if err = f.publish(draft, u.Config.Mode, u.deadline); err != nil {
		_ = u.Contents.Destroy(Removed) // The earlier error is the one to report.
		u.Contents.Release()
	}
	if errors.Is(err, Sys.errExists()) {
		return errPathTaken
	}
	return Sys.Explain(err)
}

// fill writes every byte of a new file, and then maps it. Touching a hole in a
// mapping on a full file system would raise SIGBUS, and on some systems Sync
// leaves out what was written through a mapping.
func (f *File) fill(slot []byte) error {
	w := bufio.NewWriterSize(f.FD, 32<<10)
	_, _ = w.Write(f.Encode()) // Flush reports the failure of any Write.
	for i := uint32(0); i < f.Len; i++ {
		_, _ = w.Write(slot)
	}
	_, _ = w.Write(f.trailer())
	if err := w.Flush(); err != nil {
		return Sys.Explain(err)
	}
	return f.mapMemory(HeaderSize + int64(f.Len)*int64(len(slot)))
}

func (f *File) publish(draft string, mode fs.FileMode, deadline time.Time) error {
	if err := wait.Retry(deadline, func() error { return Sys.addUser(f) }); err != nil {
		return err
	}
	if err := f.FD.Chmod(mode); err != nil {
		return err
	}
	// Without this, a power cut could leave the name on disk but not the content.
	// Some file systems have nothing to sync, and say so with an error.
	if err := f.FD.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return Sys.publish(draft, f.Path)
}
