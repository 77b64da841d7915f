package set

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// An Origin says whether a set's file was made in another boot, or copied from another file.
type Origin struct {
	// PredatesBoot means that the set seems to be from before the last restart.
	// Only an unnamed set in a file on disk can be: any other vanishes with a restart.
	PredatesBoot bool

	// MayBeCopy means that the objects which the file names may belong to another file, and so must not be destroyed.
	MayBeCopy bool

	// IsCopy means that the inode differs from the one in the trailer. A different device
	// gives only MayBeCopy, because a stacked mount can show one file on a second device.
	IsCopy bool
}

// ReadOrigin finds the origin of a file whose header has been read.
func ReadOrigin(f *file.File) (o Origin, err error) {
	if f.Kind() == "unnamed" && f.Boot[0] != 0 && !isInMemory(f) {
		id, err := readBootID()
		return Origin{PredatesBoot: len(id) > 0 && !bytes.HasPrefix(id, f.Boot[:])}, err
	}
	want := trailer(f)
	if want == nil {
		return o, nil
	}
	got := make([]byte, len(want))
	if _, err = f.FD.ReadAt(got, f.Info.Size()-int64(len(got))); err == nil && bytes.HasPrefix(got, []byte(trailerMagic)) {
		const inodeOffset = len(trailerMagic) + 8
		o.MayBeCopy, o.IsCopy = !bytes.Equal(got, want), !bytes.Equal(got[inodeOffset:], want[inodeOffset:])
	}
	return o, base.WithoutPath(err)
}

// readBootID returns nothing if the system has no boot ID, or does not show it.
func readBootID() ([]byte, error) {
	id, err := bootID()
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("cannot read the boot ID: %w", file.Sys.Explain(err))
	}
	return id, nil
}

// A file that names objects may end with a trailer, which says what file it was written to.
// One that has no trailer counts as an original.
const trailerMagic = "SEMAFILE"

func trailer(f *file.File) []byte {
	device, inode := file.Sys.FileID(f.Info)
	if !f.NamesObjects() || inode == 0 {
		return nil
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64([]byte(trailerMagic), device), inode)
}

// IfUnused returns nil if the file has users. Otherwise it returns the error why, and
// keeps new users out until DropUser.
//
// A set can look dead from one process while others are still using it. In a container
// the boot ID may differ, and the system's objects may be out of sight. So a set that
// looks dead is taken for dead only if it has no users.
func IfUnused(f *file.File, why error) error {
	switch err := f.ExcludeUsers(); {
	case err == nil:
		return why
	case errors.As(err, new(wait.Obstacle)):
		return nil
	default:
		return err
	}
}

// CheckCopy returns ErrRemoved for a copy of a set's file, which has no semaphores of its own.
// The format allows a process to ignore the trailer, and so to share the original's semaphores
// through the copy. A copy that has such users is left to them.
func (o Origin) CheckCopy(f *file.File) error {
	if o.IsCopy {
		return IfUnused(f, Noun.Removed(", as far as this file goes: it is a copy, and the semaphores stay with the original"))
	}
	return nil
}

// Only Linux, FreeBSD and macOS have a boot ID. Elsewhere an unnamed set lasts as long as its file.
var (
	bootID     = func() ([]byte, error) { return nil, nil }
	isInMemory = func(*file.File) bool { return false }
)

// OwnsObjects reports whether a killed creator's draft names objects that no one else uses.
// A draft with a second name has been published, so its objects are in use.
func OwnsObjects(draft *file.File) (bool, error) {
	names, err := file.Sys.LinkCount(draft.FD)
	if err != nil || names != 1 || !draft.NamesObjects() || draft.Maker != draft.Owner() {
		return false, err
	}
	origin, err := ReadOrigin(draft)
	return err == nil && !origin.MayBeCopy, err
}
