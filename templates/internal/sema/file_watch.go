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

// A semLandmark is a name, and what it led to at first. After a chroot or a mount
// the same names lead elsewhere, and what is found there proves nothing.
type semLandmark struct {
	name string
	info fs.FileInfo
}

func newSemLandmark(name string) semLandmark {
	info, _ := os.Stat(name)
	return semLandmark{name, info}
}

func (l semLandmark) unchanged() bool {
	now, _ := os.Stat(l.name)
	return os.SameFile(now, l.info)
}

// watch looks at the file every semWatchPeriod, until Close.
func (u *semUse) watch() {
	if inSynctest() { // A timer made inside a bubble would run on its clock, and end with it.
		return
	}
	path := absolutePath(u.path) // Changing folder must make no difference.
	root := newSemLandmark(filepath.VolumeName(path) + "/")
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
func (u *semUse) look(path string, root semLandmark) {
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
	case root.unchanged() && isSharedFile(path):
		// Other processes may know the file by its new name, so it ends only here.
		u.end(f.noun.removed(": its file was moved away, and another is now at its path"))
	}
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
