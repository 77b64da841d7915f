package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Opening, creating, closing and removing, which are the same for sets and pools.

// Contents is all that differs between a set's file and a pool's.
type Contents struct {
	Noun    base.Noun
	ABI     string
	NewSlot func(value int) []byte // a slot as it is in a new file

	Create       func() error          // readies a draft to be given its name, and makes its system objects
	Attach       func() error          // readies the mapped file for calls
	Interrupt    func()                // ends the waits that were begun through this use
	Release      func()                // undoes Create and Attach, and releases the file once no call is using it
	Check        func() error          // returns ErrRemoved if there is proof that the system objects are gone
	Lost         func() bool           // Check, for the watcher
	Destroy      func(why Death) error // calls MarkDead unless the contents are busy, and destroys the system objects
	DestroyDraft func(*File) error     // destroys the system objects that a killed creator left
	Died         func()                // wakes the waiters in every process

	// These may be nil.
	Share  func() bool         // attaches to the file at the path, if this process has it open already
	Looked func(isAtPath bool) // follows each of the watcher's looks
}

// A Use is one use of a shared file, from Open to Close.
type Use struct {
	ended atomic.Pointer[error] // why this use is over, though the file may be alive
	File  *File

	Contents Contents
	Path     string
	Config   base.Config // what a new file is to be like, or an existing one at least
	deadline time.Time   // for opening, creating or removing

	mu      sync.Mutex // keeps Close and the watcher apart
	closed  bool
	watcher *time.Timer
}

// Init readies u for one call of Open, Create, OpenOrCreate or Remove.
func (u *Use) Init(path string, c base.Config, contents Contents) {
	u.Path, u.Config, u.Contents, u.deadline = path, c, contents, wait.Deadline()
}

// State returns why calls must fail, or nil.
func (u *Use) State() error {
	if why := u.ended.Load(); why != nil {
		return *why
	}
	return u.File.State()
}

// IsUsable reports whether State returns nil, and is small enough to be inlined.
func (u *Use) IsUsable() bool { return u.ended.Load() == nil && u.File.death.Load().Load() == 0 }

// end makes calls through u fail, waiting ones included.
func (u *Use) end(why error) {
	u.ended.Store(&why)
	u.Contents.Interrupt()
}

// MarkDead ends the file for every process that has it open.
func (u *Use) MarkDead(why Death) {
	u.File.Shield(func() {
		u.File.death.Load().CompareAndSwap(0, uint32(why))
		u.Contents.Died()
	})
}

// Close has given back the descriptor and the mapping by the time that it returns.
func (u *Use) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		return fs.ErrClosed
	}
	u.closed = true
	if u.watcher != nil {
		u.watcher.Stop()
	}
	u.end(fs.ErrClosed)
	u.Contents.Release()
	return nil
}

// load opens and maps the file, if this build can use it.
func (u *Use) load() error {
	f, err := Read(u.Contents.Noun, u.Path, os.O_RDWR)
	if err != nil {
		return err
	}
	size := HeaderSize + int64(f.Len)*int64(len(u.Contents.NewSlot(0)))
	whole := size
	if f.Info.Size() > size { // Earlier builds wrote no trailer, but none writes a part of one.
		whole += int64(len(f.trailer()))
	}
	if err = f.checkABI(u.Contents.ABI); err == nil && f.Info.Size() < whole {
		err = f.Noun.Damaged(fmt.Sprintf("the file is truncated: it has %d bytes, not %d", f.Info.Size(), whole))
	} else if err == nil {
		err = f.mapMemory(size)
	}
	if err != nil {
		f.Release()
	}
	u.File = f
	return err
}

// Open opens an existing file.
func (u *Use) Open() error {
	if u.Contents.Share != nil && u.Contents.Share() {
		return nil
	}
	if err := u.load(); err != nil {
		return err
	}
	err := wait.Retry(u.deadline, u.join)
	if err == nil {
		err = u.Contents.Attach()
	}
	if err != nil {
		u.File.Release()
	}
	if errors.Is(err, base.ErrRemoved) {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

// join makes this process one of the file's users, unless the file is dead.
func (u *Use) join() error {
	if u.File.PredatesBoot() || u.File.IsSurelyCopy() {
		// Many processes may ask at once whether such a file has users.
		// They take turns, so that none mistakes another for a user.
		unlock, err := u.File.Lock()
		if err != nil {
			return err
		}
		defer unlock()
	}
	if err := u.checkAlive(); err != nil {
		Sys.DropUser(u.File)
		return err
	}
	if err := Sys.addUser(u.File); err != nil {
		return err
	}
	return u.File.State() // The file may have been marked dead before we were counted.
}

// checkAlive returns ErrRemoved if the file is dead.
//
// A set can look dead from one process while others are still using it. In a
// container the boot ID may differ, and the system's objects may be out of sight.
// So a set that looks dead is believed to be only if it has no users, and it
// then gets none until DropUser is called.
func (u *Use) checkAlive() error {
	if err := u.Contents.Check(); err != nil {
		return err
	}
	if u.File.State() == nil && u.File.PredatesBoot() {
		if err := u.File.IfUnused(u.File.Noun.Gone()); err != nil {
			return err
		}
	}
	return u.File.State()
}

// errPathTaken means that something exists at the file's own path, as opposed
// to a system object or a hidden file. It also matches fs.ErrExist.
var errPathTaken = fmt.Errorf("%w", Sys.errExists())

// OpenOrCreate opens the file, creating it if need be.
func (u *Use) OpenOrCreate() error {
	return wait.Retry(u.deadline, func() error {
		err := u.Open()
		if err == nil {
			return u.accept()
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = u.Create()
		}
		if errors.Is(err, errPathTaken) {
			return wait.For("other processes to stop creating and removing the %s", u.Contents.Noun)
		}
		return err
	})
}

// accept releases an existing file, and says why, unless it meets the config.
func (u *Use) accept() error {
	f, c := u.File, u.Config
	err := f.CheckPrivacy(c.Mode)
	if err == nil && int(f.Len) < c.Len {
		err = f.Noun.Mismatch("it has %d semaphores, not %d", f.Len, c.Len)
	}
	if err != nil {
		u.Contents.Release()
	}
	return err
}

// Create makes a new file, in place of a dead one if need be.
func (u *Use) Create() error {
	draft, unlock, err := u.lockPath()
	if err != nil {
		return err
	}
	defer unlock()
	if err := u.vacatePath(draft); err != nil {
		return err
	}
	return u.build(draft)
}

// vacatePath makes sure that nothing is at the path, removing only a dead file.
func (u *Use) vacatePath(draft string) error {
	err := u.Open()
	if err == nil {
		u.Contents.Release() // The file was opened only to see that it is alive.
		return errPathTaken
	}
	if errors.Is(err, base.ErrRemoved) {
		err = wait.Retry(u.deadline, func() error { return u.destroy(draft, Gone) })
	} else if _, statErr := os.Lstat(u.Path); statErr == nil && !errors.Is(err, fs.ErrNotExist) {
		return base.Caused(err, Sys.errExists()) // The first error says what is there.
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Remove destroys the file and all that it names.
func (u *Use) Remove() error {
	draft, unlock, err := u.lockPath()
	// If there is no room for the lock's file, then no one holds that lock either.
	// Removing things is how a user makes room, so the removal goes on.
	if err == nil {
		defer unlock()
	} else if !errors.Is(err, errNoRoom) {
		return err
	}
	return wait.Retry(u.deadline, func() error { return u.destroy(draft, Removed) })
}

// destroy removes the file at the path. If why is Gone, it does so only if the
// file is dead. It marks the file first and deletes it last, so that a second call
// finishes the work of one that was killed.
func (u *Use) destroy(draft string, why Death) error {
	if err := u.load(); err != nil {
		return err
	}
	f := u.File
	defer f.Release()
	unlock, err := f.LockAt(u.Path)
	if err != nil {
		return err
	}
	defer unlock()
	// Root may replace a file of its own making, and remove anyone's.
	if !f.isMine() && (Sys.User() != 0 || why == Gone && f.Maker != 0) {
		return f.errNotMine()
	}
	if err := u.checkAlive(); err == nil && why == Gone {
		return errPathTaken
	} else if err != nil && !errors.Is(err, base.ErrRemoved) {
		return err
	}
	// A mark cannot be taken back, so all that could fail is tried before it.
	if err := Sys.checkDeletable(u.Path, draft); err != nil {
		return err
	}
	if err := u.Contents.Destroy(why); err != nil {
		return err
	}
	return base.WithoutPath(Sys.Delete(u.Path))
}
