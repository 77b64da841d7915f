//go:build sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Opening, creating, closing and removing, which are the same for sets and pools.

// semContents is all that differs between a set's file and a pool's.
type semContents struct {
	noun    semNoun
	abi     string
	newSlot func(value int) []byte // a slot as it is in a new file

	create    func() error           // attach, for a file whose system objects are yet to be made
	attach    func() error           // readies the mapped file for calls
	interrupt func()                 // ends the waits that were begun through this use
	release   func()                 // undoes attach, and releases the file once no call is using it
	check     func() error           // returns ErrRemoved if there is proof that the system objects are gone
	lost      func() bool            // check, for the watcher
	destroy   func(why uint32) error // calls markDead unless the contents are busy, and destroys the system objects
	died      func()                 // wakes the waiters in every process
}

// A semUse is one use of a shared file, from Open to Close.
type semUse struct {
	ended atomic.Pointer[error] // why this use is over, though the file may be alive
	file  *semFile

	contents semContents
	path     string
	config   Config    // what a new file is to be like, or an existing one at least
	deadline time.Time // for opening, creating or removing

	mu      sync.Mutex // keeps Close and the watcher apart
	closed  bool
	watcher *time.Timer
}

// state returns why calls must fail, or nil.
func (u *semUse) state() error {
	if why := u.ended.Load(); why != nil {
		return *why
	}
	return u.file.state()
}

// isUsable reports whether state returns nil, and is small enough to be inlined.
func (u *semUse) isUsable() bool { return u.ended.Load() == nil && u.file.removed.Load().Load() == 0 }

// end makes calls through u fail, waiting ones included.
func (u *semUse) end(why error) {
	u.ended.Store(&why)
	u.contents.interrupt()
}

// markDead ends the file for every process that has it open.
func (u *semUse) markDead(why uint32) {
	u.file.removed.Load().CompareAndSwap(0, why)
	u.contents.died()
}

// close has given back the descriptor and the mapping by the time that it returns.
func (u *semUse) close() error {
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
	u.contents.release()
	return nil
}

// load opens and maps the file, if this build can use it.
func (u *semUse) load() error {
	f, err := readSemFile(u.contents.noun, u.path, os.O_RDWR)
	if err != nil {
		return err
	}
	size := semHeaderSize + int64(f.Len)*int64(len(u.contents.newSlot(0)))
	if err = f.checkABI(u.contents.abi); err == nil && f.info.Size() < size {
		err = f.noun.damaged(fmt.Sprintf("the file is truncated: it has %d bytes, not %d", f.info.Size(), size))
	} else if err == nil {
		err = f.mapMemory(size)
	}
	if err != nil {
		f.release()
	}
	u.file = f
	return err
}

func (u *semUse) open() error {
	if err := u.load(); err != nil {
		return err
	}
	err := semRetry(u.deadline, u.join)
	if err == nil {
		err = u.contents.attach()
	}
	if err != nil {
		u.file.release()
	}
	if errors.Is(err, ErrRemoved) {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

// join makes this process one of the file's users, unless the file is dead.
func (u *semUse) join() error {
	if u.file.predatesBoot() {
		// After a restart many processes may ask at once whether the file has
		// users. They take turns, so that none mistakes another for a user.
		unlock, err := u.file.lock()
		if err != nil {
			return err
		}
		defer unlock()
	}
	if err := u.checkAlive(); err != nil {
		u.file.dropUser()
		return err
	}
	if err := u.file.addUser(); err != nil {
		return err
	}
	return u.file.state() // The file may have been marked dead before we were counted.
}

// checkAlive returns ErrRemoved if the file is dead.
//
// A set can look dead from one process while others are still using it. In a
// container the boot ID may differ, and the system's objects may be out of sight.
// So a set that looks dead is believed to be only if it has no users, and it
// then gets none until dropUser is called.
func (u *semUse) checkAlive() error {
	if err := u.contents.check(); err != nil {
		return err
	}
	if u.file.state() == nil && u.file.predatesBoot() && u.file.tryLockExclusive() {
		return u.file.noun.gone()
	}
	return u.file.state()
}

// errSemPathTaken means that something exists at the file's own path, as opposed
// to a system object or a hidden file. It also matches fs.ErrExist.
var errSemPathTaken = fmt.Errorf("%w", errFileExists)

func (u *semUse) openOrCreate() error {
	return semRetry(u.deadline, func() error {
		err := u.open()
		if err == nil {
			return u.accept()
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = u.create()
		}
		if errors.Is(err, errSemPathTaken) {
			return semWaitingFor("other processes to stop creating and removing the %s", u.contents.noun)
		}
		return err
	})
}

// accept releases an existing file, and says why, unless it meets the config.
func (u *semUse) accept() (err error) {
	switch f, c := u.file, u.config; {
	case c.Mode&0o077 == 0 && !f.isMine() && f.owner() != 0: // Another ordinary user's file is not private.
		err = f.errNotMine()
	case int(f.Len) < c.Len:
		err = f.noun.mismatch("it has %d semaphores, not %d", f.Len, c.Len)
	default:
		return nil
	}
	u.contents.release()
	return err
}

func (u *semUse) create() error {
	draft, unlock, err := lockPath(u.path, u.deadline)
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
func (u *semUse) vacatePath(draft string) error {
	err := u.open()
	if err == nil {
		u.contents.release() // The file was opened only to see that it is alive.
		return errSemPathTaken
	}
	if errors.Is(err, ErrRemoved) {
		err = semRetry(u.deadline, func() error { return u.destroy(draft, semGone) })
	} else if _, statErr := os.Lstat(u.path); statErr == nil && !errors.Is(err, fs.ErrNotExist) {
		return &semCausedError{err, errFileExists} // The first error says what is there.
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (u *semUse) remove() error {
	draft, unlock, err := lockPath(u.path, u.deadline)
	// If there is no room for the lock's file, then no one holds that lock either.
	// Removing things is how a user makes room, so the removal goes on.
	if err == nil {
		defer unlock()
	} else if !errors.Is(err, errSemNoRoom) {
		return err
	}
	return semRetry(u.deadline, func() error { return u.destroy(draft, semRemoved) })
}

// destroy removes the file at the path. If why is semGone, it does so only if the
// file is dead. It marks the file first and deletes it last, so that a second call
// finishes the work of one that was killed.
func (u *semUse) destroy(draft string, why uint32) error {
	if err := u.load(); err != nil {
		return err
	}
	f := u.file
	defer f.release()
	unlock, err := f.lockAt(u.path)
	if err != nil {
		return err
	}
	defer unlock()
	// Root may replace a file of its own making, and remove anyone's.
	if !f.isMine() && (currentUser() != 0 || why == semGone && f.Owner != 0) {
		return f.errNotMine()
	}
	if err := u.checkAlive(); err == nil && why == semGone {
		return errSemPathTaken
	} else if err != nil && !errors.Is(err, ErrRemoved) {
		return err
	}
	// A mark cannot be taken back, so all that could fail is tried before it.
	if err := checkDeletable(u.path, draft); err != nil {
		return err
	}
	if err := u.contents.destroy(why); err != nil {
		return err
	}
	return withoutPath(deleteFile(u.path))
}
