//go:build sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// semRecheck is how often a waiter checks for two things that send no wake-up:
// a poster that died just after it raised the count, and a set deleted from outside.
const semRecheck = time.Second

// errSemGone is for a set that vanished without a call to Remove.
var errSemGone = fmt.Errorf("%w from outside: by a restart, rm, ipcrm, or systemd's RemoveIPC, which deletes a user's IPC objects at logout (see logind.conf)", ErrRemoved)

// The header's last word is zero while the set is alive, and then one of these.
const (
	semRemoved = 1 // Remove was called
	semGone    = 2 // a process found that the set had vanished
)

// A semFile is a set's file, open and mapped.
type semFile struct {
	closed  atomic.Bool
	removed *atomic.Uint32 // in mem
	inUse   sync.RWMutex   // read-locked from enter to leave, so that Close can wait for calls

	semHeader
	path  string
	owner uint32 // the file's owner; unlike the header's Owner, a writer cannot fake it
	fd    *os.File
	mem   []byte
}

// openSemFile opens and maps the file at path if it holds a set of this build's.
func openSemFile(path string) (*semFile, error) {
	fd, err := openNoFollow(path, 0)
	if err != nil {
		return nil, err
	}
	f := &semFile{path: path, fd: fd}
	if err := f.load(); err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

func (f *semFile) load() error {
	info, err := f.fd.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%w: it is not a regular file", ErrMismatch)
	}
	if f.semHeader, err = readSemHeader(f.fd); err != nil {
		return err
	}
	if err := f.checkUsable(); err != nil {
		return err
	}
	if info.Size() != f.fileSize() {
		return fmt.Errorf("%w: the file is truncated or damaged: it has %d bytes, not %d", ErrMismatch, info.Size(), f.fileSize())
	}
	// A header that names system objects is believed only from their owner.
	// Otherwise a forged file could aim us at someone else's.
	if f.owner = fileOwner(info); backendKind != "unnamed" && f.owner != f.Owner {
		return fmt.Errorf("%w: the set was made by user %d, but its file belongs to user %d", fs.ErrPermission, f.Owner, f.owner)
	}
	return f.mapMemory()
}

// fill writes every byte of a new file and maps it. Touching a hole in a
// mapping on a full file system would raise SIGBUS.
func (f *semFile) fill() error {
	if err := f.writeHeader(); err != nil {
		return err
	}
	var zeros [32 << 10]byte
	for at, size := int64(semHeaderSize), f.fileSize(); at < size; at += int64(len(zeros)) {
		if _, err := f.fd.WriteAt(zeros[:semMin(size-at, int64(len(zeros)))], at); err != nil {
			return err
		}
	}
	return f.mapMemory()
}

func (f *semFile) writeHeader() error {
	_, err := f.fd.WriteAt(f.encode(), 0)
	return err
}

func (f *semFile) mapMemory() (err error) {
	if f.mem, err = mapShared(f.fd, int(f.fileSize())); err != nil {
		return err
	}
	f.removed = (*atomic.Uint32)(unsafe.Pointer(&f.mem[semRemovedOffset]))
	runtime.SetFinalizer(f, (*semFile).release)
	return nil
}

// release closes and unmaps the file. Nothing may be using the mapping.
func (f *semFile) release() {
	runtime.SetFinalizer(f, nil)
	_ = f.fd.Close() // Nothing is buffered, and Close may have closed it already.
	if f.mem != nil {
		unmapShared(f.mem)
		f.mem = nil
	}
}

func semSlotOffset(i int) int { return semHeaderSize + i*backendSlotSize() }

func (f *semFile) slot(i int) unsafe.Pointer { return unsafe.Pointer(&f.mem[semSlotOffset(i)]) }

// state returns why the set cannot be used, or nil.
func (f *semFile) state() error {
	if f.closed.Load() {
		return fs.ErrClosed
	}
	switch f.removed.Load() {
	case 0:
		return nil
	case semRemoved:
		return ErrRemoved
	}
	return errSemGone
}

// enter keeps the set's handles and mapping in place until leave is called.
func (f *semFile) enter() error {
	if f.closed.Load() { // Taking the lock could mean waiting behind Close.
		return fs.ErrClosed
	}
	f.inUse.RLock()
	err := f.state()
	if err != nil {
		f.inUse.RUnlock()
	}
	return err
}

// leave undoes enter. It returns err, or the reason if err shows that the set is gone.
func (f *semFile) leave(err error) error {
	if err != nil && isRemovedErrno(err) {
		err = &semCausedError{f.markGone(), err}
	}
	f.inUse.RUnlock()
	return err
}

// A semCausedError prints as its reason, but errors.Is also matches its cause.
type semCausedError struct{ reason, cause error }

func (e *semCausedError) Error() string   { return e.reason.Error() }
func (e *semCausedError) Unwrap() []error { return []error{e.reason, e.cause} }

// close refuses new calls, waits for those in progress, and lets go of the set.
func (f *semFile) close(sems []Semaphore) error {
	again := f.closed.Swap(true)
	if !again {
		interruptWaiters(sems)
	}
	f.inUse.Lock()
	defer f.inUse.Unlock()
	if again {
		return semError("close", f.path, fs.ErrClosed)
	}
	detachObjects(sems)
	if backendHasQuickPath {
		// A quick Wait or Post does not call enter, so one may still be using
		// the mapping. The finalizer unmaps it once nothing refers to the set.
		return semError("close", f.path, withoutPath(f.fd.Close()))
	}
	f.release()
	return nil
}

// markGone tells every user of the set that it has vanished.
func (f *semFile) markGone() error {
	f.markDead(semGone)
	return f.state()
}

// markDead ends the set for every process that has it open.
func (f *semFile) markDead(why uint32) {
	f.removed.CompareAndSwap(0, why)
	wakeEveryone(f)
}

// isMine reports whether the file belongs to this process's user.
func (f *semFile) isMine() bool { return f.owner == currentUser() }

func (f *semFile) errNotMine() error {
	return fmt.Errorf("%w: the set belongs to user %d", fs.ErrPermission, f.owner)
}

// withoutPath drops a file name that the caller's own error will give.
func withoutPath(err error) error {
	var pe *fs.PathError
	if errors.As(err, &pe) {
		return pe.Err
	}
	return err
}
