//go:build sema

package sema

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"unsafe"
)

// A set or a pool is a file that all its users map. This is one such file, and
// the errors that it can give.

// The header's last word is zero while the file is alive, and then says why it is not.
const (
	semRemoved   = 1 // Remove was called
	semGone      = 2 // a process found that the file or its semaphores had vanished
	semTruncated = 3 // the header itself is gone, so each process notes this for itself
)

// semLockByte is locked by a process that is about to delete the file. It lies
// beyond the end of the file, because on Windows a lock also keeps others from reading.
const semLockByte = 1 << 24

// A semFile is an open descriptor of a shared file, and its mapping once it has one.
type semFile struct {
	removed atomic.Pointer[atomic.Uint32] // the header's last word

	semHeader
	noun semNoun
	path string
	flag int // as given to open
	fd   *os.File
	info fs.FileInfo
	mem  []byte
}

// openDescriptor opens a file, but does not look inside it.
func openDescriptor(path string, flag int) (f *semFile, err error) {
	f = &semFile{path: path, flag: flag}
	if f.fd, err = openOrReuse(path, flag); err != nil {
		return nil, explainFileError(err)
	}
	if f.info, err = f.fd.Stat(); err != nil {
		f.closeDescriptor()
		return nil, withoutPath(err)
	}
	return f, nil
}

// readSemFile opens any set's or pool's file, and reads its header.
func readSemFile(noun semNoun, path string, flag int) (*semFile, error) {
	f, err := openDescriptor(path, flag)
	if err != nil {
		return nil, noun.explainOpenError(path, err)
	}
	f.noun = noun
	if f.info.Mode().IsRegular() {
		f.semHeader, err = readSemHeader(noun, io.NewSectionReader(f.fd, 0, semHeaderSize))
	} else {
		err = noun.mismatch("it is not a regular file")
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

func (f *semFile) mapMemory(size int64) (err error) {
	if f.mem, err = mapShared(f.fd, int(size)); err != nil {
		return explainFileError(err)
	}
	f.removed.Store((*atomic.Uint32)(unsafe.Pointer(&f.mem[semRemovedOffset])))
	return nil
}

// release unmaps the file and closes it.
func (f *semFile) release() {
	if f.mem != nil {
		unmapShared(f.mem)
	}
	// Closing is not enough to drop the lock, because a child process that is
	// just being started has the file open too.
	f.dropUser()
	f.closeDescriptor()
}

// isTruncated reports whether touching the mapping would kill the process.
func (f *semFile) isTruncated() bool { return f.removed.Load().Load() == semTruncated }

// state returns nil while the file is alive.
func (f *semFile) state() error {
	switch f.removed.Load().Load() {
	case 0:
		return nil
	case semRemoved:
		return f.noun.removed("")
	case semTruncated:
		return f.noun.removed(" from outside: its file was truncated")
	}
	return f.noun.gone()
}

// lock keeps others from deleting the file, or returns a semObstacle. It must be
// held only briefly, because a Post near MaxValue waits for it.
func (f *semFile) lock() (unlock func(), err error) {
	locked, err := f.lockBytes(semLockByte, 1)
	if err == nil && !locked {
		err = semWaitingFor("the process that has locked %s, which may be stopped", f.path)
	}
	return func() { f.unlockBytes(semLockByte, 1) }, err
}

// lockAt is lock for a file that must still be the one at path. The last
// holder of the lock may have deleted it between our open and our lock.
func (f *semFile) lockAt(path string) (unlock func(), err error) {
	if unlock, err = f.lock(); err == nil && !f.isAt(path) {
		unlock()
		err = semWaitingFor("other processes to stop replacing %s", path)
	}
	return unlock, err
}

// isAt reports whether path still leads to the file.
func (f *semFile) isAt(path string) bool {
	now, _ := identify(path)
	return os.SameFile(now, f.info)
}

// owner returns the file's owner. Unlike the header's Owner, a writer cannot fake it.
func (f *semFile) owner() uint32 { return fileOwner(f.info) }

func (f *semFile) isMine() bool { return f.owner() == currentUser() }

func (f *semFile) errNotMine() error {
	return fmt.Errorf("%w: the %s belongs to user %d; to be rid of it, run as that user or root: semaconf remove %s", fs.ErrPermission, f.noun, f.owner(), semQuote(f.path))
}

// checkABI fails unless the file was made for builds that have the given ABI.
func (f *semFile) checkABI(abi string) error {
	if f.abi() != abi {
		return f.noun.mismatch("it was made for %q and this build uses %q; once no program is using it, run: semaconf remove %s", f.abi(), abi, semQuote(f.path))
	}
	return nil
}

// A semNoun is what errors call the contents of a file.
type semNoun string

const semSetNoun semNoun = "semaphore set"

func (n semNoun) mismatch(format string, args ...any) error {
	return &semCausedError{fmt.Errorf("not a matching "+string(n)+": "+format, args...), ErrMismatch}
}

func (n semNoun) damaged(how string) error {
	return n.mismatch("%s; once no program is using it, delete it", how)
}

func (n semNoun) removed(how string) error {
	return &semCausedError{fmt.Errorf("%s was removed%s", n, how), ErrRemoved}
}

func (n semNoun) gone() error {
	return n.removed(" from outside: by a restart, rm, ipcrm, or systemd's RemoveIPC, which deletes a user's IPC objects at logout (see logind.conf)")
}

// explainOpenError says what is at path, if that is why it could not be opened.
func (n semNoun) explainOpenError(path string, err error) error {
	switch info, statErr := os.Lstat(path); {
	case statErr != nil, info.Mode().IsRegular():
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		return n.mismatch("it is a symbolic link: %w", err)
	}
	return n.mismatch("it is not a regular file: %w", err)
}

// A semCausedError prints as its reason, but errors.Is also matches its cause.
type semCausedError struct{ reason, cause error }

func (e *semCausedError) Error() string   { return e.reason.Error() }
func (e *semCausedError) Unwrap() []error { return []error{e.reason, e.cause} }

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
