package file

import (
	"bufio"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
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
	if names, err := Sys.LinkCount(f.FD); err != nil || names != 1 || !f.NamesObjects() || f.Maker != f.Owner() || f.IsCopy() {
		return err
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
	if err = u.Fill(f); err == nil {
		err = f.mapMemory(HeaderSize + int64(f.Len)*int64(len(u.Contents.NewSlot(0))))
	}
	if err == nil {
		err = u.Contents.Create()
	}
	if err != nil {
		f.Release()
		return err
	}
	if err = f.publish(draft, u.Config.Mode, u.deadline); err == nil {
		err = u.reopen()
	}
	if err == nil {
		err = u.Contents.Attach()
	}
	if err != nil {
		u.abandon()
	}
	if errors.Is(err, Sys.errExists()) {
		return errPathTaken
	}
	return Sys.Explain(err)
}

// Fill writes every byte of a new file. Touching a hole in a mapping on a full
// file system would raise SIGBUS, and on some systems Sync leaves out what was
// written through a mapping.
func (u *Use) Fill(f *File) (err error) {
	if f.Header, err = NewHeader(u.Config.Len, f.Owner(), u.Contents.ABI); err != nil {
		return err
	}
	slot := u.Contents.NewSlot(u.Config.Value)
	w := bufio.NewWriterSize(io.NewOffsetWriter(f.FD, 0), 64<<10)
	_, _ = w.Write(f.Encode()) // Flush reports the failure of any Write.
	for i := uint32(0); i < f.Len; i++ {
		_, _ = w.Write(slot)
	}
	_, _ = w.Write(f.trailer())
	return Sys.Explain(w.Flush())
}

// Sync keeps a power cut from leaving a file's name on disk without its content.
func (f *File) Sync() error {
	err := f.FD.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) { // Some file systems have nothing to sync.
		return nil
	}
	return Sys.Explain(err)
}

// reopen exchanges the draft's descriptor and mapping for ones that come from the file's
// real name. gVisor gives each name locks and futexes of its own, and others use that name.
func (u *Use) reopen() error {
	draft := u.File
	err := u.load()
	f := u.File
	if u.File = draft; errors.Is(err, fs.ErrNotExist) || errors.Is(err, base.ErrMismatch) {
		return errPathTaken // Another process has already deleted or replaced the file.
	} else if err != nil {
		return err
	}
	if err = errPathTaken; f.Token == draft.Token {
		err = wait.Retry(u.deadline, func() error { return Sys.addUser(f) })
	}
	if err != nil {
		f.Release()
		return err
	}
	draft.Release()
	u.File = f
	return nil
}

// abandon undoes a creation that has failed, as far as it can. The earlier error is the one to report.
func (u *Use) abandon() {
	defer u.Contents.Release()
	if u.Contents.Destroy(Removed) != nil {
		return
	}
	if unlock, err := u.File.LockAt(u.Path); err == nil {
		_ = Sys.Delete(u.Path) // If the dead file stays, the next creator replaces it.
		unlock()
	}
}

func (f *File) publish(draft string, mode fs.FileMode, deadline time.Time) error {
	if err := wait.Retry(deadline, func() error { return Sys.addUser(f) }); err != nil {
		return err
	}
	if err := f.FD.Chmod(mode); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return Sys.publish(draft, f.Path)
}
