//go:build sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// No call tells a process that its set was deleted or replaced from outside,
// and Wait and Post cannot afford to ask. So one timer looks at every open set.

const semWatchPeriod = 500 * time.Millisecond

var errSemReplaced = fmt.Errorf("%w: its file was moved away, and another set is now at its path", ErrRemoved)

var semWatcher struct {
	sync.Mutex
	files map[*semFile]bool
	timer *time.Timer // nil when no look is due
}

// A semView records how a set's surroundings looked when it was opened. After a
// chroot or a mount the same names lead elsewhere, and show nothing about the set.
type semView struct {
	path          string // absolute, so that changing folder makes no difference
	root, objects semLandmark
	nextObject    int
}

// A semLandmark is a folder, and what its name led to at first.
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

func (f *semFile) watch() {
	f.view.path = absolutePath(f.path)
	f.view.root = newSemLandmark(filepath.VolumeName(f.view.path) + "/")
	f.view.objects = newSemLandmark(objectFolder() + "/")
	semWatcher.Lock()
	defer semWatcher.Unlock()
	if semWatcher.files == nil {
		semWatcher.files = map[*semFile]bool{}
	}
	semWatcher.files[f] = true
	// A timer made inside a synctest bubble would run on its clock, and end with it.
	if semWatcher.timer == nil && !inSynctest(time.Now()) {
		semWatcher.timer = time.AfterFunc(semWatchPeriod, lookAtSets)
	}
}

func (f *semFile) unwatch() {
	semWatcher.Lock()
	defer semWatcher.Unlock()
	// If the timer has already fired, lookAtSets sees that no set is left.
	if delete(semWatcher.files, f); len(semWatcher.files) == 0 && semWatcher.timer != nil && semWatcher.timer.Stop() {
		semWatcher.timer = nil
	}
}

func lookAtSets() {
	semWatcher.Lock()
	files := make([]*semFile, 0, len(semWatcher.files))
	for f := range semWatcher.files {
		files = append(files, f)
	}
	semWatcher.Unlock()
	for _, f := range files {
		if f.enter() == nil {
			f.look()
			_ = f.leave(nil)
		}
	}
	semWatcher.Lock()
	defer semWatcher.Unlock()
	if semWatcher.timer = nil; len(semWatcher.files) > 0 {
		semWatcher.timer = time.AfterFunc(semWatchPeriod, lookAtSets)
	}
}

// look ends the set if it has been deleted or replaced. A look that fails changes nothing.
func (f *semFile) look() {
	if linkCount(f.fd) == 0 || f.isThisBackends() && f.lostObjects() {
		f.markDead(semGone)
	} else if f.pathHasAnotherSet() {
		// Other processes may know the set by its new name, so it ends only here.
		f.replaced.Store(true)
		if f.quick.Swap(nil) != nil {
			wakeEveryone(f, false)
		}
	}
}

// lostObjects checks the first of the set's objects, and each of the others in turn.
func (f *semFile) lostObjects() bool {
	v := &f.view
	v.nextObject = (v.nextObject + 1) % int(f.Len)
	for _, i := range []int{0, v.nextObject} {
		if err := findObject(f, i); errors.Is(err, ErrRemoved) && !errors.Is(err, fs.ErrPermission) {
			return v.objects.unchanged()
		}
	}
	return false
}

func (f *semFile) pathHasAnotherSet() bool {
	now, err := identify(f.view.path)
	if err != nil || os.SameFile(now, f.info) || !now.Mode().IsRegular() || now.Size() < semHeaderSize || !f.view.root.unchanged() {
		return false
	}
	other, err := readSemFile(f.view.path, os.O_RDONLY)
	if err == nil {
		other.release()
	}
	return err == nil || errors.Is(err, fs.ErrPermission) // Another user's private set cannot be read.
}

// inSynctest reports whether now was read inside a testing/synctest bubble.
// Only there does a time from the clock lack its monotonic part, which Round strips.
func inSynctest(now time.Time) bool { return now == now.Round(0) && now.Year() < 2157 } //nolint:staticcheck // Equal ignores that part.
