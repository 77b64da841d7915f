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

// Contents is what differs between a set's file and a pool's. Its methods work on the File of their Use.
type Contents interface {
	// Build writes a new file and maps it, and makes any objects that the system keeps for it.
	Build() error

	// Attach joins the file's users, and readies the mapped file for calls. It returns ErrRemoved if the file is dead.
	Attach() error

	// Release undoes Build and Attach, and releases the file once no call is using it.
	Release()

	// Check returns ErrRemoved if there is proof that the file is dead.
	Check() error

	// Destroy calls FlagDead, unless the contents are busy, and destroys the system's objects.
	Destroy(why Death) error

	// DestroyDraft destroys the system's objects for another file, which a killed creator left.
	DestroyDraft(draft *File) error

	Interrupt()           // ends the waits that were begun through this Use
	WakeAll()             // wakes the waiters in every process, for a file that has died
	Looked(isAtPath bool) // is called after each of the watcher's looks
}

// A Use is one use of a shared file, from Open to Close. Its owner sets every exported field except File.
type Use struct {
	ended atomic.Pointer[error] // why this use is over, though the file may be alive
	File  *File

	Contents Contents
	Noun     base.Noun
	ABI      string
	SlotSize int
	Path     string
	Mode     fs.FileMode // of a new file
	Limit    wait.Limit  // for opening, creating or removing

	mu      sync.Mutex // keeps Close and the watcher apart
	closed  bool
	watcher *time.Timer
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

// FlagDead sets the dead flag, which ends the file for every process that has it open.
func (u *Use) FlagDead(why Death) {
	u.File.Shield(func() {
		u.File.death.Load().CompareAndSwap(0, uint32(why))
		u.Contents.WakeAll()
	})
}

// Close ends the use. The descriptor and the mapping have been given back when it returns.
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
func (u *Use) load() (*File, error) {
	f, err := Read(u.Noun, u.Path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	size := HeaderSize + int(f.Len)*u.SlotSize
	if err = f.CheckABI(u.ABI); err == nil && f.Info.Size() < int64(size) {
		err = f.Noun.Damaged(fmt.Sprintf("the file is truncated: it has %d bytes, not %d", f.Info.Size(), size))
	} else if err == nil {
		err = f.Map(size)
	}
	if err != nil {
		f.Release()
	}
	return f, err
}

// Open opens an existing file.
func (u *Use) Open() (err error) {
	if u.File, err = u.load(); err != nil {
		return err
	}
	if err = u.Contents.Attach(); err != nil {
		u.File.Release()
	}
	if errors.Is(err, base.ErrRemoved) {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

// errPathTaken means that something exists at the file's own path, as opposed
// to a system object or a hidden file. It wraps the system's own error for that.
var errPathTaken error

// OpenOrCreate opens the file, creating it if need be.
func (u *Use) OpenOrCreate() error {
	return wait.Retry(u.Limit, func() error {
		err := u.Open()
		if err == nil {
			return u.Accept()
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = u.Create()
		}
		if errors.Is(err, errPathTaken) {
			return wait.For("other processes to stop creating and removing the %s", u.Noun)
		}
		return err
	})
}

// Accept releases a file that has been opened, unless it is as private as Mode asks.
func (u *Use) Accept() error {
	err := u.File.CheckPrivacy(u.Mode)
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
		err = wait.Retry(u.Limit, func() error { return u.destroy(draft, Gone) })
	} else if _, statErr := os.Lstat(u.Path); statErr == nil && !errors.Is(err, fs.ErrNotExist) {
		return base.Caused(err, errors.Unwrap(errPathTaken)) // The first error says what is there.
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
	return wait.Retry(u.Limit, func() error { return u.destroy(draft, Removed) })
}

// destroy removes the file at the path. If why is Gone, it does so only if the
// file is dead. It sets the dead flag first and deletes the file last, so that a
// second call finishes the work of one that was killed.
func (u *Use) destroy(draft string, why Death) error {
	f, err := u.load()
	if err != nil {
		return err
	}
	u.File = f
	defer f.Release()
	unlock, err := f.LockAt(u.Path)
	if err != nil {
		return err
	}
	defer unlock()
	// Root may replace a file of its own making, and remove anyone's.
	if !f.isMine() && (Sys.User() != 0 || why == Gone && f.Maker != 0) {
		return fmt.Errorf("%w: the %s belongs to user %d; to be rid of it, run as that user or root: semaconf remove %s",
			fs.ErrPermission, f.Noun, f.Owner(), base.Quote(f.Path))
	}
	if err := u.Contents.Check(); err == nil && why == Gone {
		return errPathTaken
	} else if err != nil && !errors.Is(err, base.ErrRemoved) {
		return err
	}
	// The dead flag cannot be cleared, so all that could fail is tried before it is set.
	if err := Sys.checkDeletable(u.Path, draft); err != nil {
		return err
	}
	if err := u.Contents.Destroy(why); err != nil {
		return err
	}
	return base.WithoutPath(Sys.Delete(u.Path))
}
