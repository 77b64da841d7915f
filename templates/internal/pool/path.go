package pool

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
)

// Keeping the limit at a path, whatever is done to the file there.

var errEarlierPool = fmt.Errorf("%w: an earlier pool's file was deleted, moved or truncated, and a process "+
	"may still hold one of its permits; this path can be used once that has ended", ErrBusy)

// A nameLock says that permits of one file may be held under one name. It is a shared lock
// on a byte of the folder, which outlasts the file. The name picks a range of bytes, and
// the file one byte in that. Whoever finds another byte of the range locked keeps out.
// Each locks before it looks, so two files cannot both have the name.
type nameLock struct {
	path     string
	folder   *os.File // nil if the folder cannot be locked
	start    int64    // of the name's range
	own      int64
	handles  int // those that were opened by this name; none, if the file was moved here later
	isHeld   bool
	isShared bool // when it was taken, another process had it too
	isStale  bool // the file has left the path, so the lock is held only while permits are
}

// nameRange is the bytes for each name. The rest of an offset's 62 bits are from the name's hash.
const nameRange = 1 << 22

// folders is nil except on Linux, which alone has the locks that a nameLock needs.
var folders interface {
	open(dir string) (*os.File, error) // returns nil if the folder cannot be locked
	lock(n *nameLock) error            // fails if another file has the name
	unlock(n *nameLock)
	isShared(n *nameLock) bool // with another process

	pathOf(f *file.File) string // the path that the file has now, or had when it was deleted; "" if unknown
	checkFileSystem(f *file.File) error
}

// openNameLock opens the folder by the path as it was given. A process can work
// in a folder that it could not reach from the root.
func openNameLock(path string, f *file.File) (*nameLock, error) {
	if folders == nil {
		return &nameLock{path: file.Sys.Absolute(path)}, nil
	}
	dir, name := filepath.Split(path)
	folder, err := folders.open(dir + ".")
	if err != nil {
		return nil, fmt.Errorf("cannot open the pool's folder: %w", err)
	}
	hash := fnv.New64a()
	hash.Write([]byte(name))
	start := int64(hash.Sum64()%(1<<40)) * nameRange
	return &nameLock{path: file.Sys.Absolute(path), folder: folder, start: start, own: start + int64(inodeOf(f.Info)%nameRange)}, nil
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

// checkName keeps a new pool from being put at a path that an earlier one still has.
func (p *handle) checkName() error {
	name, err := openNameLock(p.use.Path, p.use.File)
	if err != nil {
		return err
	}
	defer name.close()
	return name.hold()
}

// addName gives the handle the lock for its path, unless an earlier pool has that.
func (p *handle) addName() (err error) {
	if p.name = p.nameFor(file.Sys.Absolute(p.use.Path)); p.name == nil {
		if p.name, err = openNameLock(p.use.Path, p.file); err != nil {
			return err
		}
		p.names = append(p.names, p.name)
	}
	p.name.handles++
	if err = p.name.hold(); err != nil {
		p.removeName()
		p.name = nil
	}
	return err
}

func (s *state) nameFor(absolute string) *nameLock {
	for _, n := range s.names {
		if n.path == absolute && absolute != "" {
			return n
		}
	}
	return nil
}

// removeName keeps the lock if permits are held through other handles. They may rely on it since a move.
func (p *handle) removeName() {
	if p.name.handles--; p.name.handles == 0 && len(p.held) == 0 {
		p.closeNames(func(n *nameLock) bool { return n == p.name })
	}
}

func (s *state) closeNames(chosen func(*nameLock) bool) {
	s.names = slices.DeleteFunc(s.names, func(n *nameLock) bool {
		if !chosen(n) {
			return false
		}
		n.close()
		return true
	})
}

// holdNames succeeds if permits may be taken through the handle: under its own name, and any that the file was moved to.
func (p *handle) holdNames() error {
	for _, n := range p.names {
		if n == p.name || n.handles == 0 {
			if err := n.hold(); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropStaleNames makes way for a new pool, if this one has left its path and holds no permit here.
func (s *state) dropStaleNames() {
	if len(s.held) > 0 {
		return
	}
	for _, n := range s.names {
		if n.isStale {
			n.drop()
		}
	}
	if len(s.names) > 1 {
		s.closeNames(func(n *nameLock) bool { return n.handles == 0 && n.isStale })
	}
	if s.file.IsTruncated() {
		s.file.DropUser()
	}
}

// follow locks the name that the file has been moved to, as others may now use it there.
// If that fails, the watcher's next look tries again.
func (s *state) follow(hasLeft bool) {
	if folders == nil || !hasLeft && len(s.names) == 1 {
		return
	}
	now, isAlive := folders.pathOf(s.file), s.file.State() == nil
	for _, n := range s.names {
		if n.handles == 0 {
			n.isStale = n.path != now || !isAlive
		}
	}
	if !hasLeft || now == "" || !isAlive && len(s.held) == 0 {
		return
	}
	n := s.nameFor(now)
	if n == nil {
		var err error
		if n, err = openNameLock(now, s.file); err != nil {
			return
		}
		s.names = append(s.names, n)
	}
	if n.handles == 0 {
		_ = n.hold() // No permit is taken until this has worked.
	}
}

// awaitHolders gives those who hold permits under another name the time to follow the file
// to this one. If they do not, the file has two names for good, as with a bind mount.
// The pool remembers that, so that no one waits again.
func (p *handle) awaitHolders() {
	const pause = 10 * time.Millisecond
	for waited, isNeeded := time.Duration(0), true; isNeeded; waited += pause {
		p.locked(func() {
			isNeeded = p.name.folder != nil && !p.name.isShared && p.mem.hasTwoNames.Load() == 0 && p.isHeldElsewhere()
			if isNeeded && folders.isShared(p.name) {
				p.name.isShared, isNeeded = true, false
			} else if isNeeded && waited > 2*file.WatchPeriod {
				p.mem.hasTwoNames.Store(1)
			}
		})
		if isNeeded {
			time.Sleep(pause)
		}
	}
}

func (s *state) isHeldElsewhere() bool {
	_, _, isHeld := system.findLock(s.file, PermitBytes, span{0, base.MaxLen})
	return isHeld
}

func (s *state) lockedFolders() (all []*os.File) {
	for _, n := range s.names {
		if n.folder != nil && n.isHeld {
			all = append(all, n.folder)
		}
	}
	return all
}
