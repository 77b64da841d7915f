//go:build unix || windows

package operator

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"runtime"
	"strings"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A set may have been made with a C library that no program here is built with:
// a kit has no cgo, and a machine with glibc can hold sets made with musl. On
// Linux such semaphores are only files, so they can be read and removed as files.

// libraryOf returns the C library that made a POSIX set on Linux, or "" for any other set.
func libraryOf(f *file.File) string {
	if words := strings.Fields(f.ABI()); len(words) == 5 && words[3] == "linux" && runtime.GOOS == "linux" {
		return words[1]
	}
	return ""
}

// checkReach fails unless the set's semaphores are in files.
func checkReach(f *file.File) error {
	if f.Kind() == "unnamed" || libraryOf(f) != "" {
		return nil
	}
	return fmt.Errorf("%w: nothing here can reach semaphores made for %q; a kit built with --cgo on that system can", base.ErrMismatch, f.ABI())
}

// checkOther returns ErrRemoved if another back end's set is dead.
func checkOther(f *file.File) error {
	dead, err := isFlaggedDead(f)
	origin, originErr := set.ReadOrigin(f)
	switch err = cmp.Or(err, originErr, origin.CheckCopy(f)); {
	case err != nil:
		return err
	case checkReach(f) != nil:
		return checkReach(f)
	case f.Kind() == "named":
		_, err = os.Lstat(otherFile(f, 0))
	}
	missing := errors.Is(err, fs.ErrNotExist)
	_, noShm := os.Stat("/dev/shm")
	switch {
	case set.CheckOwner(f) != nil && !missing:
		return set.CheckOwner(f)
	case dead:
		return base.ErrRemoved
	case missing && noShm != nil:
		return set.Hidden()
	case missing:
		return cmp.Or(set.IfUnused(f, f.Noun.Gone()), set.Hidden())
	case origin.PredatesBoot:
		return set.IfUnused(f, f.Noun.Gone())
	}
	return err
}

func describeOther(f *file.File, all []semaphoreDescription) error {
	alive := checkOther(f)
	f.DropUser()
	for i := range all {
		var state [8]byte
		var err error
		if f.Kind() == "unnamed" {
			all[i].Offset = int64(file.HeaderSize + i*file.LineSize)
			_, err = f.FD.ReadAt(state[:], all[i].Offset)
		} else if libraryOf(f) != "" {
			all[i].Name = systemNameOf(f, i)
			err = readStart(otherFile(f, i), state[:])
		}
		if alive == nil && err == nil {
			all[i].Count = countIn(state, f.ABI())
		}
	}
	return alive
}

func readStart(path string, start []byte) error {
	fd, err := file.Sys.Open(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = fd.Close() }() // The file was only read.
	_, err = io.ReadFull(fd, start)
	return err
}

// countIn reads the count from the start of a sem_t, if its layout is a known one.
// The layouts are from glibc's sysdeps/nptl/internaltypes.h and musl's src/thread/sem_getvalue.c.
func countIn(state [8]byte, abi string) *int {
	var order binary.ByteOrder = binary.LittleEndian
	if strings.HasSuffix(abi, " be") {
		order = binary.BigEndian
	}
	var n int
	switch {
	case strings.Contains(abi, " glibc 64-bit "):
		n = int(uint32(order.Uint64(state[:])))
	case strings.Contains(abi, " glibc 32-bit "):
		n = int(order.Uint32(state[:]) >> 1)
	case strings.Contains(abi, " musl "): // Sleepers are marked by -1, or since 1.2.4 by the top bit.
		if word := order.Uint32(state[:]); word != math.MaxUint32 {
			n = int(word & math.MaxInt32)
		}
	default:
		return nil
	}
	return &n
}

// removeOther removes another back end's set, which was made for the given ABI.
func removeOther(path, abi string) error {
	u := &file.Use{Noun: set.Noun, ABI: abi, Path: path, Limit: wait.Within(wait.Patience)} // Only the header is mapped.
	u.Contents = otherSet{use: u}
	return u.Remove()
}

// An otherSet has those methods of file.Contents that removing needs.
type otherSet struct {
	file.Contents
	use *file.Use
}

func (s otherSet) Check() error { return checkOther(s.use.File) }
func (otherSet) WakeAll()       {}

func (s otherSet) Destroy(why file.Death) error {
	s.use.FlagDead(why)
	return destroyOther(s.use.File)
}

func (s otherSet) DestroyDraft(draft *file.File) error {
	if owns, err := set.OwnsObjects(draft); !owns {
		return err
	}
	if err := cmp.Or(draft.CheckABI(s.use.ABI), checkReach(draft)); err != nil {
		return err
	}
	return destroyOther(draft)
}

func destroyOther(f *file.File) error {
	origin, err := set.ReadOrigin(f)
	if err != nil {
		return err
	}
	for i := 0; i < int(f.Len) && f.Kind() == "named" && libraryOf(f) != "" && set.CheckOwner(f) == nil && !origin.MayBeCopy; i++ {
		if err := os.Remove(otherFile(f, i)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
