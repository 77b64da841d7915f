package set

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Noun is what errors call a set.
const Noun base.Noun = "semaphore set"

// Sets implements [base.Sets].
type Sets struct{ Backend Backend }

func (x Sets) Create(path string, c base.Config) (base.Set, error) {
	return New(x.Backend, path, c).start((*file.Use).Create)
}

func (x Sets) Open(path string) (base.Set, error) {
	return New(x.Backend, path, base.Config{}).start((*file.Use).Open)
}

func (x Sets) OpenOrCreate(path string, c base.Config) (base.Set, error) {
	return New(x.Backend, path, c).start(func(u *file.Use) error {
		err := u.OpenOrCreate()
		if err == nil && int(u.File.Len) < c.Len {
			u.Contents.Release()
			return Noun.Mismatch("it has %d semaphores, not %d", u.File.Len, c.Len)
		}
		return err
	})
}

func (x Sets) Remove(path string) error { return New(x.Backend, path, base.Config{}).Remove() }

// A Set is this process's side of one set.
type Set struct {
	file.Use
	Sems   []Semaphore
	Config base.Config // what a new set is to be like

	backend    Backend
	traits     Traits
	origin     Origin
	home       fs.FileInfo // where the system kept the objects when the set was opened
	nextObject int         // the one that the watcher looks for next
	nearMax    sync.Mutex  // is held by a Post that may reach MaxValue
	isNew      bool        // it has just been built
	forgotten  bool        // it is being closed by its finalizer
}

// New returns a Set that is yet to be opened.
func New(backend Backend, path string, c base.Config) *Set {
	s := &Set{Config: c, backend: backend, traits: backend.Traits()}
	s.Use = file.Use{
		Contents: s, Noun: Noun, ABI: s.traits.ABI + " " + file.Platform(), SlotSize: len(s.newSlot(0)),
		Path: path, Mode: c.Mode, Limit: wait.Within(wait.Patience),
	}
	return s
}

func (s *Set) start(open func(*file.Use) error) (base.Set, error) {
	if err := open(&s.Use); err != nil {
		return nil, err
	}
	s.Watch()
	return s, nil
}

// Len returns the number of semaphores.
func (s *Set) Len() int { return len(s.Sems) }

// At returns semaphore i.
func (s *Set) At(i int) base.Semaphore {
	if sleeper, ok := s.Sems[i].Handle.(Sleeper); ok {
		return sleeper
	}
	return &s.Sems[i]
}

// Close ends this use of the set.
func (s *Set) Close() error { return base.PathError("semaphore close", s.Path, s.Use.Close()) }

// Forget is Close, but spares handles that may be all that keeps the set alive for other processes.
func (s *Set) Forget() {
	s.forgotten = s.traits.EndsWithHandles
	_ = s.Close() // It fails only the second time.
}

func (s *Set) newSlot(value int) []byte {
	switch {
	case s.traits.NewSlot != nil:
		return s.traits.NewSlot(value)
	case s.traits.TimedWait:
		return nil
	}
	return make([]byte, ClaimSize)
}

// Offset returns the place of semaphore i's slot in the file.
func (s *Set) Offset(i int) int { return file.HeaderSize + i*s.SlotSize }

// Slot returns the address of that slot.
func (s *Set) Slot(i int) unsafe.Pointer { return unsafe.Pointer(&s.File.Mem[s.Offset(i)]) }

// AttachWith readies the semaphores for calls, with the back end's Create or Open.
func (s *Set) AttachWith(open func(*Set) error) error {
	s.Sems = make([]Semaphore, s.File.Len)
	for i := range s.Sems {
		s.Sems[i].Set, s.Sems[i].Index = s, i
	}
	s.home, _ = os.Stat(s.traits.Home)
	err := open(s)
	if err != nil {
		s.closeHandles()
		s.Sems = nil
	}
	return err
}

func (s *Set) closeHandles() {
	for i := range s.Sems {
		if h := s.Sems[i].Handle; h != nil && !s.forgotten {
			h.Close()
		}
	}
}

// hasLost reports whether there is proof that semaphore i has been deleted.
// That it cannot be found is no proof, if this thread looks in another place.
func (s *Set) hasLost(i int) bool {
	err := s.backend.Find(s.File, i)
	if !errors.Is(err, base.ErrRemoved) || errors.Is(err, fs.ErrPermission) {
		return false
	}
	home, _ := os.Stat(s.traits.Home)
	return s.home == nil || os.SameFile(home, s.home)
}

// Hidden returns the error for a live set whose objects this process cannot see.
func Hidden() error {
	return Noun.Mismatch("other processes are using it, but its semaphores cannot be seen from here; " +
		"System V ones need the same IPC namespace as those processes, and named ones the same /dev/shm")
}

// CheckOwner fails if the header names system objects that do not belong to the
// file's owner. Such objects are never opened or destroyed, because a forged file
// could otherwise aim us at another user's semaphores.
func CheckOwner(f *file.File) error {
	if !f.NamesObjects() || f.Owner() == f.Maker {
		return nil
	}
	return fmt.Errorf("%w: the set was made by user %d, but its file belongs to user %d; if its owner was changed by mistake, run: chown %[2]d %[4]s",
		fs.ErrPermission, f.Maker, f.Owner(), base.Quote(f.Path))
}
