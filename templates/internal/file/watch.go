package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/semaconf/semaconf/templates/internal/wait"
)

// No call tells a process that its file was deleted, replaced or truncated from
// outside, and Wait and Post cannot afford to ask. So a timer, the watcher, looks for them.

const (
	// WatchPeriod is the time between two looks.
	WatchPeriod = 500 * time.Millisecond

	// Some cleaners of temporary folders go by a file's times alone, so those are kept this fresh.
	refreshPeriod = time.Hour
)

// Watch looks at the file every WatchPeriod, until Close.
func (u *Use) Watch() {
	if wait.InSynctest() { // A timer made inside a bubble would run on its clock, and end with it.
		return
	}
	path := Sys.Absolute(u.Path) // Changing folder must make no difference.
	root := rootOf(path)
	u.File.refreshTimes(path, u.File.Info)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.watcher = time.AfterFunc(WatchPeriod, func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		if !u.closed {
			u.Contents.Looked(u.look(path, root))
			// All watchers fire at the same moments, so that an idle process wakes only once for them.
			u.watcher.Reset(WatchPeriod - wait.Clock()%WatchPeriod)
		}
	})
}

// look acts on what has been done to the file, and reports whether it is
// alive at its path. A look that fails changes nothing.
func (u *Use) look(path string, root fs.FileInfo) bool {
	f := u.File
	switch info, err := f.FD.Stat(); {
	case err != nil:
	case info.Size() < int64(len(f.Mem)):
		f.noteTruncated()
	case u.State() != nil:
	case f.IsDeleted():
		u.FlagDead(Gone)
	case f.IsAt(path):
		f.refreshTimes(path, info)
		return true
	case os.SameFile(rootOf(path), root) && isSharedFile(path):
		// Other processes may know the file by its new name, so it ends only here.
		u.end(f.Noun.Removed(": its file was moved away, and another is now at its path"))
	}
	return false
}

// IsDeleted reports whether there is proof that the file has no name left.
func (f *File) IsDeleted() bool {
	names, err := Sys.LinkCount(f.FD)
	return err == nil && names == 0
}

func (f *File) refreshTimes(path string, info fs.FileInfo) {
	// Only the owner and root may set the times, but any user can write the same bytes again.
	if now := time.Now(); now.Sub(info.ModTime()) > refreshPeriod && os.Chtimes(path, now, now) != nil {
		_, _ = f.FD.WriteAt([]byte(magic), 0) // If this fails too, the next look tries again.
	}
}

// rootOf describes the folder at which path starts. After a chroot the same
// path leads elsewhere, and what is found there proves nothing.
func rootOf(path string) fs.FileInfo {
	info, _ := os.Stat(filepath.VolumeName(path) + "/")
	return info
}

// isSharedFile reports whether a set or a pool is at path.
func isSharedFile(path string) bool {
	if info, err := Sys.Identify(path); err != nil || !info.Mode().IsRegular() || info.Size() < HeaderSize {
		return false
	}
	f, err := Read("", path, os.O_RDONLY)
	if err == nil {
		f.Release()
	}
	return err == nil || errors.Is(err, fs.ErrPermission) // Another user's private file cannot be read.
}
