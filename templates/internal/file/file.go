// Package file handles the file under a set or a pool, which every process that uses it maps.
// It knows what the file holds only as [Contents], and imports base and wait.
//
// The file is a [Header] and then slots. The header's last word is the dead flag, which
// says that the set or pool was removed or has vanished. Every call on either checks it.
// A [File] is a descriptor and its mapping, and a [Use] is one opening, from Open to Close.
// The file's users are the processes that have it open. Only Linux counts them.
//
// Creating writes a draft, which is a new file under a temporary name, and then gives it
// its real name (draft.go). Removing sets the dead flag, wakes all waiters, and deletes
// the file last (use.go). While a file is open, a timer called the watcher looks twice a
// second for whether it has been deleted, replaced or truncated (watch.go).
package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A Death says why a file is dead. The dead flag holds one, or zero while the file is alive.
type Death uint32

// These are the ways in which a file dies.
const (
	Removed   Death = 1 // Remove was called
	Gone      Death = 2 // a process found that the file or its semaphores had vanished
	truncated Death = 3 // the header itself is gone, so each process notes this for itself
)

// LockByte is locked by a process that is about to delete the file. It lies
// beyond the end of the file, because on Windows a lock also keeps others from reading.
const LockByte = 1 << 24

// A File is an open descriptor of a shared file, and its mapping once it has one.
type File struct {
	death atomic.Pointer[atomic.Uint32] // the dead flag

	Header
	Noun base.Noun
	Path string
	FD   *os.File
	Info fs.FileInfo
	Mem  []byte
	flag int // as given to open
}

// OpenDescriptor opens a file, but does not look inside it.
func OpenDescriptor(path string, flag int) (f *File, err error) {
	f = &File{Path: path, flag: flag}
	if f.FD, err = Sys.openOrReuse(path, flag); err != nil {
		return nil, Sys.Explain(err)
	}
	if f.Info, err = f.FD.Stat(); err != nil {
		Sys.Close(f)
		return nil, base.WithoutPath(err)
	}
	return f, nil
}

// Read opens any set's or pool's file, and reads its header.
func Read(noun base.Noun, path string, flag int) (*File, error) {
	f, err := OpenDescriptor(path, flag)
	if err != nil {
		return nil, ExplainOpenError(noun, path, err)
	}
	f.Noun = noun
	if f.Info.Mode().IsRegular() {
		f.Header, err = readHeader(noun, io.NewSectionReader(f.FD, 0, HeaderSize))
	} else {
		err = noun.Mismatch("it is not a regular file; choose another path")
	}
	if err != nil {
		f.Release()
		return nil, err
	}
	return f, nil
}

// ExplainOpenError says what is at path, if that is why it could not be opened.
func ExplainOpenError(noun base.Noun, path string, err error) error {
	switch info, statErr := os.Lstat(path); {
	case statErr != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		return noun.Mismatch("it is a symbolic link: %w; give the path that it leads to", err)
	case !info.Mode().IsRegular():
		return noun.Mismatch("it is not a regular file: %w; choose another path", err)
	case errors.Is(err, fs.ErrPermission) && runtime.GOOS != "windows":
		return fmt.Errorf("%w: the file belongs to user %d and has mode %03o, and all who share it must be able to read and write it; "+
			"its owner can allow that with chmod and chgrp", err, Sys.Owner(info), uint32(info.Mode().Perm()))
	}
	return err
}

// Map maps the first size bytes of the file.
func (f *File) Map(size int) (err error) {
	if f.Mem, err = Sys.Map(f.FD, size); err != nil {
		return Sys.Explain(err)
	}
	f.death.Store((*atomic.Uint32)(unsafe.Pointer(&f.Mem[deathOffset])))
	return nil
}

// Release unmaps the file and closes it.
func (f *File) Release() {
	if f.Mem != nil {
		Sys.Unmap(f.Mem)
	}
	// Closing is not enough to drop the lock, because a child process that is
	// just being started has the file open too.
	f.DropUser()
	Sys.Close(f)
}

// IsTruncated reports whether the file is known to be too short for its mapping.
func (f *File) IsTruncated() bool { return Death(f.death.Load().Load()) == truncated }

func (f *File) noteTruncated() {
	private := new(atomic.Uint32)
	private.Store(uint32(truncated))
	f.death.Store(private)
}

// Shield calls do, which may touch the mapping. If the file has been truncated under
// it, which would kill the process, do stops there and Shield reports false.
func (f *File) Shield(do func()) (finished bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if finished {
			return
		}
		cause := recover()
		if fault, ok := cause.(interface{ Addr() uintptr }); ok && fault.Addr()-uintptr(unsafe.Pointer(&f.Mem[0])) < uintptr(len(f.Mem)) {
			f.noteTruncated()
		} else if cause != nil {
			panic(cause)
		}
	}()
	do()
	return true
}

// State returns nil while the file is alive. The file must be mapped.
func (f *File) State() error {
	why := truncated
	f.Shield(func() { why = Death(f.death.Load().Load()) })
	switch why {
	case 0:
		return nil
	case Removed:
		return f.Noun.Removed("")
	case truncated:
		return f.Noun.Removed(" from outside: its file was truncated")
	}
	return f.Noun.Gone()
}

// Lock keeps others from deleting the file, or returns a wait.Obstacle. It must be
// held only briefly, because a Post near MaxValue waits for it.
func (f *File) Lock() (unlock func(), err error) {
	locked, err := Sys.Lock(f, LockByte, 1)
	if err == nil && !locked {
		err = wait.For("the process that has locked %s, which may be stopped", f.Path)
	}
	return func() { Sys.Unlock(f, LockByte, 1) }, err
}

// LockAt is Lock for a file that must still be the one at path. The last
// holder of the lock may have deleted it between our open and our lock.
func (f *File) LockAt(path string) (unlock func(), err error) {
	if unlock, err = f.Lock(); err == nil && !f.IsAt(path) {
		unlock()
		err = wait.For("other processes to stop replacing %s", path)
	}
	return unlock, err
}

// IsAt reports whether path still leads to the file.
func (f *File) IsAt(path string) bool {
	now, _ := Sys.Identify(path)
	return os.SameFile(now, f.Info)
}

// Owner returns the file's owner. Unlike the header's Maker, a writer cannot fake it.
func (f *File) Owner() uint32 { return Sys.Owner(f.Info) }

func (f *File) isMine() bool { return f.Owner() == Sys.User() }

// CheckPrivacy fails if mode asks for a private file, and this one is another ordinary user's.
func (f *File) CheckPrivacy(mode fs.FileMode) error {
	if mode&0o077 != 0 || f.isMine() || f.Owner() == 0 {
		return nil
	}
	return fmt.Errorf("%w: the file belongs to user %d, but a private %s was asked for; to share it, give a mode such as 660, "+
		"or to be rid of it, run as that user or root: semaconf remove %s", fs.ErrPermission, f.Owner(), f.Noun, base.Quote(f.Path))
}

// CheckABI fails unless the file was made for builds that have the given ABI.
func (f *File) CheckABI(abi string) error {
	switch isPool, wantsPool := f.Kind() == "pool", strings.HasPrefix(abi, "pool "); {
	case f.ABI() == abi:
		return nil
	case isPool && !wantsPool:
		return f.Noun.Mismatch("it is a pool; call OpenPool or RemovePool, or choose another path")
	case wantsPool && !isPool:
		return f.Noun.Mismatch("it was made for %q; call Open or Remove, or choose another path", f.ABI())
	}
	return f.Noun.Mismatch("it was made for %q and this build uses %q; once no program is using it, run: semaconf remove %s", f.ABI(), abi, base.Quote(f.Path))
}
