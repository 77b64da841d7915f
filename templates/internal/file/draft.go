package file

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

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

	if unlock, err = Sys.LockFile(stem+".lock", u.Limit); err != nil {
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
	// A mismatch means that the draft was cut short before any object was made.
	f, err := Read(u.Noun, draft, os.O_RDONLY)
	if err == nil {
		err = u.Contents.DestroyDraft(f)
		f.Release()
	} else if errors.Is(err, base.ErrMismatch) {
		err = nil
	}
	if err != nil {
		return err
	}
	return base.WithoutPath(Sys.Delete(draft))
}

// build makes a new file as the draft, and gives it its real name.
func (u *Use) build(draft string) error {
	f, err := OpenDescriptor(draft, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft) }() // If the draft stays, the next holder of the lock removes it.
	u.File, f.Noun, f.Path = f, u.Noun, u.Path
	if err := u.Contents.Build(); err != nil {
		f.Release()
		return err
	}
	if err = u.publish(draft); err == nil {
		err = u.reopen()
	}
	if err == nil {
		err = u.Contents.Attach()
	}
	if err != nil {
		u.abandon()
	}
	return Sys.Explain(err)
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
	f, err := u.load()
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, base.ErrMismatch) {
		return errPathTaken // Another process has already deleted or replaced the file.
	} else if err != nil {
		return err
	}
	if err = errPathTaken; f.Token == u.File.Token {
		err = u.Join(f)
	}
	if err == nil {
		f, u.File = u.File, f
	}
	f.Release()
	return err
}

// Join makes this process one of the file's users.
func (u *Use) Join(f *File) error {
	return wait.Retry(u.Limit, f.AddUser)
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

func (u *Use) publish(draft string) error {
	if err := errors.Join(u.Join(u.File), base.WithoutPath(u.File.FD.Chmod(u.Mode)), u.File.Sync()); err != nil {
		return err
	}
	return Sys.publish(draft, u.Path)
}
