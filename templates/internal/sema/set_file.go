//go:build sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// The header's last word is zero while the set is alive, and then one of these.
const (
	semRemoved = 1 // Remove was called
	semGone    = 2 // a process found that the set had vanished
)

// A semFile is a set's file, open and mapped. It does not refer to the Set or
// its semaphores, so the watcher can hold it without keeping those alive.
type semFile struct {
	// quick is the mapping for as long as calls may use it without enter.
	// Such a call loads this pointer, and keeps it alive until it has finished.
	quick atomic.Pointer[semMapping]

	closed   atomic.Bool
	replaced atomic.Bool    // another set is now at path
	removed  *atomic.Uint32 // the header's last word
	inUse    sync.RWMutex   // read-locked from enter to leave, so that Close can wait for calls

	semHeader
	path    string
	owner   uint32 // the file's owner; unlike the header's Owner, a writer cannot fake it
	fd      *os.File
	info    fs.FileInfo
	mapping *semMapping
	view    semView

	sleepers semSleepers
}

// readSemFile opens the file of any back end's set, and reads its header.
func readSemFile(path string, flag int) (_ *semFile, err error) {
	f := &semFile{path: path}
	if f.fd, err = openNoFollow(path, flag); err != nil {
		return nil, err
	}
	if f.info, err = f.fd.Stat(); err == nil && !f.info.Mode().IsRegular() {
		err = fmt.Errorf("%w: it is not a regular file", ErrMismatch)
	} else if err == nil {
		f.owner = fileOwner(f.info)
		f.semHeader, err = readSemHeader(f.fd)
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

// openSemFile opens and maps the file at path if this build can use its set.
func openSemFile(path string) (*semFile, error) {
	f, err := readSemFile(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	size := semFileSize(int(f.Len))
	if err = f.checkUsable(path); err == nil && f.info.Size() != size {
		err = errSemDamaged(fmt.Sprintf("the file is truncated or damaged: it has %d bytes, not %d", f.info.Size(), size))
	} else if err == nil {
		err = f.mapMemory(size)
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

// fill writes every byte of a new file and maps it. Touching a hole in a
// mapping on a full file system would raise SIGBUS.
func (f *semFile) fill(size int64) error {
	if err := f.writeHeader(); err != nil {
		return err
	}
	var zeros [32 << 10]byte
	for at := int64(semHeaderSize); at < size; at += int64(len(zeros)) {
		if _, err := f.fd.WriteAt(zeros[:semMin(size-at, int64(len(zeros)))], at); err != nil {
			return err
		}
	}
	return f.mapMemory(size)
}

func (f *semFile) writeHeader() error {
	_, err := f.fd.WriteAt(f.encode(), 0)
	return err
}

func (f *semFile) mapMemory(size int64) error {
	mem, err := mapShared(f.fd, int(size))
	if err == nil {
		f.mapping = &semMapping{mem}
		f.removed = (*atomic.Uint32)(unsafe.Pointer(&mem[semRemovedOffset]))
	}
	return err
}

// closeSemFile is a variable so that code which holds record locks can put off the closing.
var closeSemFile = func(f *semFile) { _ = f.fd.Close() } // Nothing is buffered, so nothing can be lost.

// release closes the file, and unmaps it if it is still f's to unmap.
func (f *semFile) release() {
	// Closing is not enough to drop the lock: a mapping, or a child process
	// that is just being started, keeps it.
	f.dropUser()
	closeSemFile(f)
	if f.mapping != nil {
		unmapShared(f.mapping.mem)
		f.mapping = nil
	}
}

func semSlotOffset(i int) int { return semHeaderSize + i*backendSlotSize() }

func (f *semFile) slot(i int) unsafe.Pointer { return unsafe.Pointer(&f.mapping.mem[semSlotOffset(i)]) }

// state returns why the set cannot be used, or nil.
func (f *semFile) state() error {
	if f.closed.Load() {
		return fs.ErrClosed
	}
	if f.replaced.Load() {
		return errSemReplaced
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

// isMine reports whether the file belongs to this process's user.
func (f *semFile) isMine() bool { return f.owner == currentUser() }

// isNotPrivate reports whether the file belongs to another ordinary user,
// although mode asks for a private one.
func (f *semFile) isNotPrivate(mode fs.FileMode) bool {
	return mode&0o077 == 0 && !f.isMine() && f.owner != 0
}

func (f *semFile) errNotMine() error {
	return fmt.Errorf("%w: the set belongs to user %d; to be rid of it, run as that user or root: semaconf remove %s", fs.ErrPermission, f.owner, semQuote(f.path))
}

// withoutPath drops a file name that the caller's own error will give.
func withoutPath(err error) error {
	var pe *fs.PathError
	if errors.As(err, &pe) {
		return pe.Err
	}
	return err
}

// semQuote returns path as one word for a shell, to be part of a command in an error.
func semQuote(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if strings.Trim(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
