//go:build unix || windows

package operator

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/set"
)

// A C set is one that semaconf_create made. These values are those of
// templates/c/sema_impl.c, and docs/formats.md has the format.
const (
	cMagic       = "semaconf-c "
	cFormat      = 1
	cDraftSuffix = ".semaconf-new"
	cHeaderSize  = 128
	cFlagOffset  = cHeaderSize - 1
	cSlotSize    = 128
	cMaxLen      = 1 << 20
	cMaxSpan     = 31999
)

// A cSet is the open file of a C set, or of a draft of one.
type cSet struct {
	file *file.File

	kind, library, order string
	bits, len, span      int
	token, stamp         uint32
	isRemoved            bool
	isCopy               bool // the header was written to another file, which the objects belong to
}

// cObjects are the system's objects that hold a C set's semaphores.
type cObjects interface {
	// describe adds what the system tells of each semaphore. It gives ErrRemoved if one is missing.
	describe(all []semaphoreDescription) error

	// destroy destroys those that exist and are the set's own.
	destroy() error
}

// cFileAt returns path if a C set is there, or its draft's name if there is only a draft. Otherwise it returns "".
func cFileAt(path string) string {
	start := make([]byte, len(cMagic))
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Lstat(path + cDraftSuffix); err == nil {
			return path + cDraftSuffix
		}
	case err != nil, !info.Mode().IsRegular():
	case isCDraft(path) && info.Size() == 0, readStart(path, start) == nil && string(start) == cMagic:
		return path
	}
	return ""
}

func isCDraft(name string) bool { return strings.HasSuffix(name, cDraftSuffix) }

// openC opens a regular file, and follows no link to it.
func openC(name string, flag int) (*cSet, error) {
	f, err := file.OpenDescriptor(name, flag)
	if errors.Is(err, fs.ErrExist) {
		return nil, err
	} else if err != nil {
		return nil, file.ExplainOpenError(set.Noun, name, err)
	}
	if !f.Info.Mode().IsRegular() {
		f.Release()
		return nil, set.Noun.Mismatch("it is not a regular file")
	}
	return &cSet{file: f}, nil
}

// readHeader reads the header of a set that any build made.
func (s *cSet) readHeader() error {
	var header [cHeaderSize]byte
	size, err := s.file.FD.ReadAt(header[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return base.WithoutPath(err)
	}
	line, isC := strings.CutPrefix(string(header[:]), cMagic)
	var format int
	var inode uint32
	_, err = fmt.Sscanf(line, "%d %s %s %d %s %d %d %x %x %x\n",
		&format, &s.kind, &s.library, &s.bits, &s.order, &s.len, &s.span, &s.token, &s.stamp, &inode)
	switch {
	case !isC:
		return set.Noun.Mismatch("it is not a file that semaconf_create made")
	case format > cFormat:
		return set.Noun.Mismatch("the file has the later format version %d of sema.h and this build reads %d; upgrade semaconf", format, cFormat)
	case err != nil, format != cFormat, size != cHeaderSize, s.len < 1, s.len > cMaxLen, s.span < 1, s.span > min(s.len, cMaxSpan):
		return set.Noun.Damaged("the file's header is damaged")
	}
	_, actual := file.Sys.FileID(s.file.Info)
	s.isRemoved, s.isCopy = header[cFlagOffset] != 0, inode != uint32(actual)
	return nil
}

// abi returns what programs must agree on to share the set, in the form that countIn reads.
func (s *cSet) abi() string {
	return fmt.Sprintf("%s %s %d-bit %s", s.kind, s.library, s.bits, s.order)
}

func (s *cSet) unreachable() error {
	return fmt.Errorf("%w: nothing here can reach semaphores made for %q; the program that made them can, "+
		"and so can semaconf or a kit built with --cgo on their own system", base.ErrMismatch, s.abi())
}

// identify gives what semaconf_identify does.
func (s *cSet) identify(i int) semaphoreDescription {
	d := semaphoreDescription{Index: i}
	switch s.kind {
	case "unnamed":
		d.Offset = cOffset(i)
	case "named":
		d.Name = fmt.Sprintf("/sc%08x%08x%04x-%x", s.file.Owner(), s.token, s.stamp, i)
	case "win32":
		d.Name = fmt.Sprintf(`Global\semaconf-%08x%04x-%x`, s.token, s.stamp, i)
	case "sysv":
		d.Key, d.Number = fmt.Sprintf("0x%08x", s.key(i/s.span)), 1+i%s.span
	}
	return d
}

func (s *cSet) identifyAll() []semaphoreDescription {
	all := make([]semaphoreDescription, s.len)
	for i := range all {
		all[i] = s.identify(i)
	}
	return all
}

func cOffset(i int) int64 { return cHeaderSize + int64(i)*cSlotSize }

// key returns the key of kernel set k.
func (s *cSet) key(k int) int32 {
	sum := uint64(s.token) + uint64(k)
	if s.bits == 32 { // The maker added them as unsigned longs.
		sum = uint64(uint32(sum))
	}
	return int32(sum%0x7fffffff + 1)
}
