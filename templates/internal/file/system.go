package file

import (
	"io/fs"
	"os"

	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Sys has this system's calls. The file for Unix or Windows sets it. It stays nil
// where that is left out, and the API then refuses every call before it gets here.
var Sys System

// A System is the calls on files that differ between Unix and Windows.
type System interface {
	// Open neither follows a symbolic link nor hangs on a FIFO, as other users can plant both in a shared folder.
	Open(path string, flag int) (*os.File, error)
	openOrReuse(path string, flag int) (*os.File, error) // Open, for a file that may be locked
	Close(f *File)                                       // undoes openOrReuse

	Map(fd *os.File, size int) ([]byte, error) // maps the start of a file, shared and writable
	Unmap(mem []byte)

	// Lock locks n bytes, unless any of them is locked through another descriptor.
	// It never waits. Unlock must be given the same bytes.
	Lock(f *File, start, n int64) (locked bool, err error)
	Unlock(f *File, start, n int64)

	// LockFile takes the lock called name. Its file exists only while the lock is held, or after its holder was killed.
	LockFile(name string, limit wait.Limit) (unlock func(), err error)

	publish(draft, path string) error             // gives a draft the name path, or fails with errPathTaken
	checkDeletable(path, secondName string) error // fails if Delete would; it may give the file the second name for a moment
	Delete(path string) error

	Explain(err error) error                   // names the limit behind a failure to make, map or lock a file
	Absolute(path string) string               // is not affected by a change of folder; "" if there is no such path
	Identify(path string) (fs.FileInfo, error) // describes the file at path, for os.SameFile
	LinkCount(fd *os.File) (int, error)        // says how many names a file has

	// These are zero on Windows, where access lists decide what a user may do.
	User() uint32 // whom the process acts as
	Owner(info fs.FileInfo) uint32
	FileID(info fs.FileInfo) (device, inode uint64)
}

// On Linux every user of a file holds a shared flock on it. The kernel keeps count, across
// containers, and drops the lock of a process that dies. Cleaners of temporary folders also spare
// such a file. Elsewhere a lasting flock would be in the way of record locks, so no user is counted.
var setUse = func(*File, useKind) error { return nil }

type useKind int

const (
	noUse useKind = iota
	sharedUse
	soleUse
)

// AddUser counts this process among the file's users, or returns a wait.Obstacle.
func (f *File) AddUser() error { return setUse(f, sharedUse) }

// ExcludeUsers returns a wait.Obstacle if the file has users. Otherwise it gets none until DropUser.
func (f *File) ExcludeUsers() error { return setUse(f, soleUse) }

// DropUser undoes either. If it fails, closing the file still does.
func (f *File) DropUser() { _ = setUse(f, noUse) }
