package pool

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Keeping the limit at a path, whatever is done to the file there.

var errEarlierPool = fmt.Errorf("%w: an earlier pool's file was deleted, moved or truncated, and a process "+
	"may still hold one of its permits; this path can be used once that has ended", ErrBusy)

// A nameLock keeps a new pool from a path while permits of a previous pool there may be held.
// It is a shared lock on a byte of the folder, so it outlasts the file. The file's name picks
// a range of bytes, and its inode picks one byte in that range. A process that finds another
// byte of the range locked keeps out. Each locks before it looks, so two files cannot both have the name.
type nameLock struct {
	path    string
	folder  *os.File // nil if the folder cannot be locked
	start   int64    // of the name's range
	own     int64
	handles int // the open ones that came by this name; none, if the file was moved here later
	isHeld  bool
	isStale bool // the file has left the path, so the lock is held only while permits are
}

// folders is nil except on Linux, which alone has the locks that a nameLock needs.
var folders interface {
	open(n *nameLock, path string, f *file.File) error
	lock(n *nameLock) error // fails if another file has the name
	unlock(n *nameLock)
	isShared(n *nameLock) bool  // with another process
	pathOf(f *file.File) string // the path that the file has now, or had when it was deleted; "" if unknown
}

func openNameLock(path string, f *file.File) (*nameLock, error) {
	n := &nameLock{path: file.Sys.Absolute(path)}
	if folders == nil {
		return n, nil
	}
	return n, folders.open(n, path, f)
}

// hold succeeds if permits may be taken under the name.
func (n *nameLock) hold() (err error) {
	if !n.isHeld && n.folder != nil {
		err = folders.lock(n)
	}
	n.isHeld = err == nil
	return err
}

func (n *nameLock) drop() {
	if n.isHeld && n.folder != nil {
		folders.unlock(n)
	}
	n.isHeld = false
}

func (n *nameLock) close() {
	if n.drop(); n.folder != nil {
		_ = n.folder.Close() // The folder was only read.
	}
}

// holdName returns the lock for path, and fails if an earlier pool has that.
func (s *state) holdName(path string) (*nameLock, error) {
	absolute := file.Sys.Absolute(path)
	for _, n := range s.names {
		if n.path == absolute && absolute != "" {
			return n, n.hold()
		}
	}
	n, err := openNameLock(path, s.file)
	if err == nil {
		err = n.hold()
	}
	if err != nil {
		n.close()
		return nil, err
	}
	s.names = append(s.names, n)
	return n, nil
}

// holdNames succeeds if permits may be taken through the handle: under its own name, and any that the file was moved to.
func (p *handle) holdNames() (err error) {
	for _, n := range p.names {
		if err == nil && (n == p.name || n.handles == 0) {
			err = n.hold()
		}
	}
	return err
}

// dropStaleNames makes way for a new pool, if this one has left its path and holds no permit here.
func (s *state) dropStaleNames() {
	if len(s.held) > 0 {
		return
	}
	s.names = slices.DeleteFunc(s.names, func(n *nameLock) bool {
		if n.isStale && n.handles == 0 {
			n.close()
			return true
		} else if n.isStale {
			n.drop()
		}
		return false
	})
	if s.file.IsTruncated() {
		s.file.DropUser()
	}
}

// follow locks the name that the file has been moved to, as others may now use it there.
func (s *state) follow(hasLeft bool) {
	if folders == nil || !hasLeft && len(s.names) == 1 {
		return
	}
	now, isAlive := folders.pathOf(s.file), s.file.State() == nil
	if hasLeft && now != "" && (isAlive || len(s.held) > 0) {
		_, _ = s.holdName(now) // If this fails, the watcher's next look tries again.
	}
	for _, n := range s.names {
		if n.handles == 0 {
			n.isStale = n.path != now || !isAlive
		}
	}
}

// awaitHolders is for a file that may just have been moved here. It waits for those who hold
// permits under the old name to lock the new one too. If they never do, the file has two
// names for good, as with a bind mount. The pool remembers that, so that no one waits again.
func (p *handle) awaitHolders() {
	began := wait.Clock()
	for waits := true; waits; waits = waits && p.use.Limit.Sleep(wait.Pause(wait.Clock()-began, 10*time.Millisecond)) {
		p.locked(func() {
			waits = p.name.folder != nil && p.mem.hasTwoNames.Load() == 0 &&
				p.isLocked(PermitBytes, span{0, base.MaxLen}) && !folders.isShared(p.name)
			if waits && wait.Clock()-began > 2*file.WatchPeriod {
				p.mem.hasTwoNames.Store(1)
			}
		})
	}
}

func (s *state) lockedFolders() (all []*os.File) {
	for _, n := range s.names {
		if n.folder != nil && n.isHeld {
			all = append(all, n.folder)
		}
	}
	return all
}
