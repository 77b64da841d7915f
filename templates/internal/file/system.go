package file

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// Sys has this system's calls on files.
var Sys System

// A System gets its methods from the files for Unix, Linux and Windows. Those hide
// the defaults below, which keep the package building where such a file is left out.
type System struct{ defaults }

type defaults struct{}

// Open neither follows a symbolic link nor hangs on a FIFO.
func (defaults) Open(string, int) (*os.File, error) { return nil, errors.ErrUnsupported }

// Map maps the start of a file, shared and writable, and Unmap undoes that.
func (defaults) Map(*os.File, int) ([]byte, error) { return nil, errors.ErrUnsupported }
func (defaults) Unmap([]byte)                      {}

// Lock locks n bytes, unless any of them is locked through another descriptor.
// It never waits. Unlock must be given the same bytes.
func (defaults) Lock(*File, int64, int64) (locked bool, err error) {
	return false, errors.ErrUnsupported
}
func (defaults) Unlock(*File, int64, int64) {}

// LockFile takes the lock called name. Its file exists only while the lock is
// held, or after its holder was killed.
func (defaults) LockFile(string, time.Time) (unlock func(), err error) {
	return nil, errors.ErrUnsupported
}

// Where locks belong to a descriptor, descriptors can be opened and closed freely.
func (defaults) openOrReuse(path string, flag int) (*os.File, error) { return Sys.Open(path, flag) }
func (defaults) Close(f *File)                                       { _ = f.FD.Close() } // Nothing is buffered, so nothing can be lost.

// Explain names the limit behind a failure to make, map or lock a file.
func (defaults) Explain(err error) error { return err }

// Identify describes the file at path, for os.SameFile.
func (defaults) Identify(path string) (fs.FileInfo, error) { return os.Lstat(path) }

// Absolute returns a path that a change of folder does not affect, or "" if there is none.
func (defaults) Absolute(string) string { return "" }

// LinkCount returns how many names a file has.
func (defaults) LinkCount(*os.File) (int, error) { return 0, errors.ErrUnsupported }

// publish gives a draft the name path, or fails with errExists.
func (defaults) publish(_, _ string) error { return errors.ErrUnsupported }
func (defaults) errExists() error          { return fs.ErrExist }

// checkDeletable rehearses Delete. It may give the file the second name for a moment.
func (defaults) checkDeletable(_, _ string) error { return nil }
func (defaults) Delete(path string) error         { return os.Remove(path) }

// Only Unix has owners. On Windows, access lists decide what a user may do.
func (defaults) User() uint32             { return 0 }
func (defaults) Owner(fs.FileInfo) uint32 { return 0 }

// Only on Linux can a file's users be counted. Elsewhere a lasting flock would be
// in the way of the record locks on the same file. So there a set whose system
// objects cannot be found is taken to be dead.
func (defaults) AddUser(*File) error      { return nil }
func (defaults) ExcludeUsers(*File) error { return nil }
func (defaults) DropUser(*File)           {}

// FileID returns a file's device and inode. Windows needs none, as it destroys no semaphore for a file's sake.
func (defaults) FileID(fs.FileInfo) (device, inode uint64) { return 0, 0 }
