package pool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A short file is an empty one, such as a program locks with flock, or what truncation
// has left of a pool. It can be made into a pool, or removed, once no one has it locked.

var errLockedByProgram = fmt.Errorf("%w: a program has locked the file; this path can be used once it lets go", ErrBusy)

// refill makes a pool of a short file. It writes in place, so the file keeps its owner, group
// and mode, and those who wait to flock it go on waiting. A killed caller leaves it short.
func (p *handle) refill(f *file.File) error {
	if err := f.CheckPrivacy(p.use.Mode); err != nil {
		return err
	}
	if names, err := file.Sys.LinkCount(f.FD); err != nil {
		return err
	} else if names > 1 { // Anyone may have linked the name to a file that is not meant for this.
		return Noun.Mismatch("the file has a second name, so it is not overwritten; delete it, or choose another path")
	}
	if err := errors.Join(p.fill(f), f.Sync()); err != nil {
		return errors.Join(err, base.WithoutPath(f.FD.Truncate(0)))
	}
	return nil
}

// withShortFile calls do while it holds every kind of lock on the short file at path.
// If anything else is there, it returns mismatch.
func withShortFile(path string, mismatch error, do func(*file.File) error) error {
	f, err := file.OpenDescriptor(path, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) { // Another process has just removed it.
		return nil
	} else if errors.Is(err, base.ErrExhausted) {
		return err
	} else if err != nil {
		return mismatch
	}
	defer f.Release()
	f.Noun = Noun
	// Where locks belong to the process, isBeingFilled cannot see another goroutine's.
	poolsMu.Lock()
	defer poolsMu.Unlock()
	if err := checkShort(f, mismatch); err != nil {
		return err
	}
	for _, r := range []struct {
		start, n int64
		busy     error
	}{{0, PermitBytes, errLockedByProgram}, {PermitBytes, base.MaxLen, errEarlierPool}} {
		if locked, err := file.Sys.Lock(f, r.start, r.n); err != nil {
			return err
		} else if !locked && isBeingFilled(f) {
			return wait.For("the process that is making a pool of the file")
		} else if !locked {
			if err := checkShort(f, mismatch); err != nil { // That process may have just finished.
				return err
			}
			return r.busy
		}
		defer file.Sys.Unlock(f, r.start, r.n)
	}
	// Another process may have filled or removed it before we had the locks.
	if err := checkShort(f, mismatch); err != nil || !f.IsAt(path) {
		return err
	}
	if err := f.ExcludeUsers(); errors.As(err, new(wait.Obstacle)) {
		return errLockedByProgram
	} else if err != nil {
		return err
	}
	defer f.DropUser()
	return do(f)
}

// isBeingFilled reports whether another process is in withShortFile. It goes by the range
// that is locked, since another program's lock covers either less or more.
func isBeingFilled(f *file.File) bool {
	s := state{file: f}
	return s.isLocked(file.LockByte, span{0, 1}) && !s.isLocked(PermitBytes+base.MaxLen, span{0, 1})
}

// isFlockedByProgram reports whether another program has an exclusive flock on the file.
// It asks twice, in case the first flock was that of a withShortFile which has just ended.
func isFlockedByProgram(f *file.File) bool {
	isFlocked := func() bool { return errors.As(f.AddUser(), new(wait.Obstacle)) }
	if !isFlocked() {
		return false
	}
	poolsMu.Lock() // This waits for any withShortFile in this process.
	defer poolsMu.Unlock()
	return !isBeingFilled(f) && isFlocked()
}

// checkShort returns mismatch unless the file is short.
func checkShort(f *file.File, mismatch error) error {
	info, err := f.FD.Stat()
	if err != nil {
		return base.WithoutPath(err)
	} else if !info.Mode().IsRegular() || info.Size() >= int64(file.HeaderSize+memorySize) {
		return mismatch
	}
	const alike = 64 // This much of the header is the same in every pool.
	got, err := io.ReadAll(io.NewSectionReader(f.FD, 0, alike))
	if err != nil {
		return file.Sys.Explain(err)
	}
	if want := file.NewHeader(1, 0, abi()); !bytes.HasPrefix(want.Encode(), got) {
		return mismatch
	}
	return nil
}
