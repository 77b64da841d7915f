package set

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
	"github.com/semaconf/semaconf/templates/internal/waiter"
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
	return New(x.Backend, path, c).start((*file.Use).OpenOrCreate)
}

func (x Sets) Remove(path string) error { return New(x.Backend, path, base.Config{}).Remove() }

// A Set is this process's side of one set.
type Set struct {
	file.Use
	Sems []Semaphore

	backend    Backend
	traits     Traits
	slotSize   int
	home       fs.FileInfo // where the system kept the objects when the set was opened
	nextObject int         // the one that the watcher looks for next
	nearMax    sync.Mutex  // is held by a Post that may reach MaxValue
	isCreated  bool        // the back end's Create has given the handles
	forgotten  bool        // it is being closed by its finalizer
}

// New returns a Set that is yet to be opened.
func New(backend Backend, path string, c base.Config) *Set {
	s := &Set{backend: backend, traits: backend.Traits()}
	s.traits.Interruptible = s.traits.Interruptible && waiter.CanInterrupt()
	s.slotSize = len(s.newSlot(0))
	s.Init(path, c, file.Contents{
		Noun:         Noun,
		ABI:          s.traits.ABI + " " + file.Platform(),
		NewSlot:      s.newSlot,
		Create:       s.create,
		Attach:       s.attach,
		Interrupt:    s.interrupt,
		Release:      s.release,
		Check:        s.checkObjects,
		Lost:         s.lostObjects,
		Destroy:      s.destroyObjects,
		DestroyDraft: func(f *file.File) error { return backend.Destroy(f, true) },
		Died:         s.wakeAll,
		Looked:       s.looked,
	})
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
func (s *Set) Offset(i int) int { return file.HeaderSize + i*s.slotSize }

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

func (s *Set) create() error {
	err := s.AttachWith(s.backend.Create)
	s.isCreated = err == nil && s.Sems[0].Handle != nil
	return err
}

func (s *Set) attach() error {
	if s.isCreated {
		return nil
	}
	err := s.AttachWith(s.backend.Open)
	if errors.Is(err, base.ErrRemoved) { // Joining found the first object, so any that is missing has been deleted.
		s.MarkDead(file.Gone)
		return s.File.State()
	}
	return err
}

func (s *Set) interrupt() {
	for i := range s.Sems {
		if !s.Sems[i].IsEntered() {
			continue
		}
		if sleeper, ok := s.Sems[i].Handle.(Sleeper); ok {
			sleeper.Interrupt()
		}
		s.Sems[i].Queue().Interrupt()
	}
}

// looked ends the long sleeps on a set that has died while its objects remain.
func (s *Set) looked(isAtPath bool) {
	if !isAtPath && s.traits.Interruptible && s.State() != nil {
		s.interrupt()
	}
}

func (s *Set) wakeAll() {
	if s.traits.WakeAll != nil {
		s.traits.WakeAll(s.File)
	}
}

func (s *Set) release() {
	s.isCreated = false
	for i := range s.Sems {
		s.Sems[i].AwaitCalls()
		if q := s.Sems[i].queue.Load(); q != nil {
			q.EndWatch()
		}
	}
	s.closeHandles()
	s.File.Release()
}

func (s *Set) closeHandles() {
	for i := range s.Sems {
		if h := s.Sems[i].Handle; h != nil && !s.forgotten {
			h.Close()
		}
	}
}

func (s *Set) checkObjects() error {
	f := s.File
	if err := CheckCopy(f); err != nil {
		return err
	}
	if err := CheckOwner(f); err != nil && !errors.Is(s.backend.Find(f, 0), base.ErrRemoved) {
		return err
	}
	// If the objects really have been deleted, the set's users soon find that
	// out and mark it dead. If they do not, they can see what we cannot.
	err := wait.Retry(time.Now().Add(4*file.WatchPeriod), func() error {
		if err := f.State(); err != nil {
			return err
		}
		err := s.backend.Find(f, 0)
		if errors.Is(err, base.ErrRemoved) {
			if err = f.IfUnused(err); err == nil {
				return wait.For("the set's users")
			}
		}
		return err
	})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Hidden()
	}
	return err
}

// lostObjects checks the first of the set's objects, and each of the others in turn.
func (s *Set) lostObjects() bool {
	s.nextObject = (s.nextObject + 1) % len(s.Sems)
	return s.hasLost(0) || s.hasLost(s.nextObject)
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

func (s *Set) destroyObjects(why file.Death) error {
	s.MarkDead(why)
	if CheckOwner(s.File) != nil || s.File.IsCopy() {
		return nil
	}
	return s.backend.Destroy(s.File, false)
}

// Hidden returns the error for a live set whose objects this process cannot see.
func Hidden() error {
	return Noun.Mismatch("other processes are using it, but its semaphores cannot be seen from here; " +
		"System V ones need the same IPC namespace as those processes, and named ones the same /dev/shm")
}

// CheckCopy returns ErrRemoved for a copy of a set's file, which has no semaphores of its own.
// If the copy has users, they are earlier builds that share the original's, and it is left to them.
func CheckCopy(f *file.File) error {
	if f.IsSurelyCopy() {
		return f.IfUnused(Noun.Removed(", as far as this file goes: it is a copy, and the semaphores stay with the original"))
	}
	return nil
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
