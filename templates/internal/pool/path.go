package pool

import (
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Keeping the limit at a path, whatever is done to the file there.

var errEarlierPool = fmt.Errorf("%w: an earlier pool's file was deleted, moved or truncated, and a process "+
	"may still hold one of its permits; this path can be used once that has ended", ErrBusy)

// A mark says that permits of one file may be held through one name. It is a shared lock
// on a byte of the folder, which outlasts the file. The name picks a range of bytes, and
// the file one byte in that. Whoever finds another byte of the range locked keeps out.
// Each locks before it looks, so two files cannot both have the name.
type mark struct {
	path    string
	folder  *os.File // nil if there can be no mark
	start   int64    // of the name's range
	own     int64
	handles int
	isHeld  bool
	isStale bool // the file has left the path, so the mark is held only while permits are
}

// markRange is the bytes for each name. The rest of an offset's 62 bits are from the name's hash.
const markRange = 1 << 22

// addMark gives the handle the mark for its path, unless an earlier pool has that.
func (p *handle) addMark() error {
	path := file.Sys.Absolute(p.use.Path)
	if i := slices.IndexFunc(p.marks, func(m *mark) bool { return m.path == path }); i >= 0 {
		p.mark = p.marks[i]
	} else {
		dir, name := filepath.Split(path)
		hash := fnv.New64a()
		hash.Write([]byte(name))
		start := int64(hash.Sum64()%(1<<40)) * markRange
		p.mark = &mark{path: path, folder: system{}.openFolder(dir), start: start, own: start + int64(system{}.inode(p.file.Info)%markRange)}
		p.marks = append(p.marks, p.mark)
	}
	p.mark.handles++
	if !p.mark.hold() {
		p.removeMark()
		return errEarlierPool
	}
	return nil
}

func (p *handle) removeMark() {
	m := p.mark
	if m.handles--; m.handles > 0 {
		return
	}
	p.marks = slices.DeleteFunc(p.marks, func(other *mark) bool { return other == m })
	if m.drop(); m.folder != nil {
		_ = m.folder.Close() // The folder was only read.
	}
}

// hold reports whether permits may be taken through the mark's name.
func (m *mark) hold() bool {
	m.isHeld = m.isHeld || m.folder == nil || system{}.claim(m)
	return m.isHeld
}

func (m *mark) drop() {
	if m.isHeld && m.folder != nil {
		system{}.disclaim(m)
	}
	m.isHeld = false
}

// dropStaleMarks makes way for a new pool, if this one has left its path and holds no permit here.
func (s *state) dropStaleMarks() {
	if len(s.held) > 0 {
		return
	}
	for _, m := range s.marks {
		if m.isStale {
			m.drop()
		}
	}
	if s.file.IsTruncated() {
		file.Sys.DropUser(s.file)
	}
}

func (s *state) markedFolders() (folders []*os.File) {
	for _, m := range s.marks {
		if m.folder != nil && m.isHeld {
			folders = append(folders, m.folder)
		}
	}
	return folders
}

// removeStump deletes what truncation has left of a pool, unless that is in use.
// If path holds anything else, it returns mismatch.
func removeStump(path string, mismatch error) error {
	f, err := file.OpenDescriptor(path, os.O_RDWR)
	if errors.Is(err, os.ErrNotExist) { // Another process has just done this.
		return nil
	} else if err != nil {
		return mismatch
	}
	defer f.Release()
	// The start of the header is the same in every pool.
	const alike = 64
	want := file.NewHeader(1, 0, abi())
	got, _ := io.ReadAll(io.NewSectionReader(f.FD, 0, alike))
	isShort := f.Info.Size() < int64(file.HeaderSize+len(newMemory(0)))
	if !f.Info.Mode().IsRegular() || !isShort || !bytes.HasPrefix(want.Encode(), got) {
		return mismatch
	}
	unlock, err := f.LockAt(path)
	if errors.As(err, new(wait.Obstacle)) {
		return errEarlierPool
	} else if err != nil {
		return err
	}
	defer unlock()
	if !file.Sys.ExcludeUsers(f) {
		return fmt.Errorf("%w, and no program has a flock on the file", errEarlierPool)
	}
	if locked, err := file.Sys.Lock(f, PermitBytes, base.MaxLen); err != nil {
		return err
	} else if !locked {
		return errEarlierPool
	}
	defer file.Sys.Unlock(f, PermitBytes, base.MaxLen)
	return base.WithoutPath(file.Sys.Delete(path))
}
