//go:build sema

package sema

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// No call tells a process that its file was deleted, replaced or truncated from
// outside, and Wait and Post cannot afford to ask. So a timer looks for them.

const (
	semWatchPeriod = 500 * time.Millisecond

	// Some cleaners of temporary folders go by a file's times alone, so those are kept this fresh.
	semRefreshPeriod = time.Hour
)

// watch looks at the file every semWatchPeriod, until Close.
func (u *semUse) watch() {
	if inSynctest() { // A timer made inside a bubble would run on its clock, and end with it.
		return
	}
	path := absolutePath(u.path) // Changing folder must make no difference.
	root := semRootOf(path)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.watcher = time.AfterFunc(semWatchPeriod, func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		if !u.closed {
			u.look(path, root)
			// All watchers keep one beat, so that an idle process wakes only once for them.
			u.watcher.Reset(semWatchPeriod - semClock()%semWatchPeriod)
		}
	})
}

// look acts on what has been done to the file. A look that fails changes nothing.
func (u *semUse) look(path string, root fs.FileInfo) {
	f := u.file
	switch info, err := f.fd.Stat(); {
	case err != nil:
	case info.Size() < int64(len(f.mem)):
		private := new(atomic.Uint32)
		private.Store(semTruncated)
		f.removed.Store(private)
	case u.state() != nil:
	case linkCount(f.fd) == 0, u.contents.lost():
		u.markDead(semGone)
	case f.isAt(path):
		if now := time.Now(); now.Sub(info.ModTime()) > semRefreshPeriod {
			_ = os.Chtimes(path, now, now) // Only the owner and root may do this.
		}
	case os.SameFile(semRootOf(path), root) && isSharedFile(path):
		// Other processes may know the file by its new name, so it ends only here.
		u.end(f.noun.removed(": its file was moved away, and another is now at its path"))
	}
}

// semRootOf describes the folder at which path starts. After a chroot the same
// path leads elsewhere, and what is found there proves nothing.
func semRootOf(path string) fs.FileInfo {
	info, _ := os.Stat(filepath.VolumeName(path) + "/")
	return info
}

// isSharedFile reports whether a set or a pool is at path.
func isSharedFile(path string) bool {
	if info, err := identify(path); err != nil || !info.Mode().IsRegular() || info.Size() < semHeaderSize {
		return false
	}
	f, err := readSemFile(semSetNoun, path, os.O_RDONLY)
	if err == nil {
		f.release()
	}
	return err == nil || errors.Is(err, fs.ErrPermission) // Another user's private file cannot be read.
}
