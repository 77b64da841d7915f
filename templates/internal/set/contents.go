package set

import (
	"bufio"
	"errors"
	"os"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// The methods of [file.Contents], which documents them.

// Build writes every byte. Touching a hole in a mapping on a full file system would
// raise SIGBUS, and on some systems Sync leaves out what was written through a mapping.
func (s *Set) Build() error {
	f := s.File
	f.Header, s.origin = file.NewHeader(s.Config.Len, f.Owner(), s.ABI), Origin{}
	boot, err := readBootID()
	if err != nil {
		return err
	}
	copy(f.Boot[:], boot)
	w, slot := bufio.NewWriterSize(f.FD, 32<<10), s.newSlot(s.Config.ValueAt(0))
	_, _ = w.Write(f.Encode()) // Flush reports the failure of any Write.
	for i := 0; i < s.Config.Len; i++ {
		if i > 0 && s.Config.ValueAt(i) != s.Config.ValueAt(i-1) {
			slot = s.newSlot(s.Config.ValueAt(i))
		}
		_, _ = w.Write(slot)
	}
	_, _ = w.Write(trailer(f))
	if err = file.Sys.Explain(w.Flush()); err == nil {
		err = f.Map(s.Offset(s.Config.Len))
	}
	if err == nil {
		err = s.AttachWith(s.backend.Create)
	}
	s.isNew = err == nil
	return err
}

func (s *Set) Attach() error {
	if s.isNew && s.Sems[0].Handle != nil {
		return nil
	} else if s.isNew {
		return s.backend.Open(s)
	}
	if err := s.JoinIfAlive(); err != nil {
		return err
	}
	err := s.AttachWith(s.backend.Open)
	if errors.Is(err, base.ErrRemoved) { // Joining found the first object, so any that is missing has been deleted.
		s.FlagDead(file.Gone)
		return s.File.State()
	}
	return err
}

// JoinIfAlive makes this process one of the file's users, unless the set is dead.
func (s *Set) JoinIfAlive() error {
	if err := s.readOrigin(); err != nil {
		return err
	}
	return wait.Retry(s.Limit, func() error {
		if s.origin.PredatesBoot || s.origin.IsCopy {
			// Many processes may ask at once whether such a file has users.
			// They take turns, so that none mistakes another for a user.
			unlock, err := s.File.Lock()
			if err != nil {
				return err
			}
			defer unlock()
		}
		if err := s.checkAlive(); err != nil {
			s.File.DropUser()
			return err
		}
		if err := s.File.AddUser(); err != nil {
			return err
		}
		return s.File.State() // The file may have been flagged dead before we were counted.
	})
}

func (s *Set) Release() {
	s.isNew = false
	for i := range s.Sems {
		s.Sems[i].AwaitCalls()
		if q := s.Sems[i].queue.Load(); q != nil {
			q.EndWatch()
		}
	}
	s.closeHandles()
	s.File.Release()
}

func (s *Set) Check() error {
	if err := s.readOrigin(); err != nil {
		return err
	}
	return s.checkAlive()
}

func (s *Set) readOrigin() (err error) {
	f := s.File
	if rest := f.Info.Size() - int64(len(f.Mem)); 0 < rest && rest < int64(len(trailer(f))) {
		return Noun.Damaged("the file is truncated: its trailer is cut short")
	}
	s.origin, err = ReadOrigin(f)
	return err
}

func (s *Set) checkAlive() error {
	f := s.File
	if err := s.origin.CheckCopy(f); err != nil {
		return err
	}
	if err := CheckOwner(f); err != nil && !errors.Is(s.backend.Find(f, 0), base.ErrRemoved) {
		return err
	}
	// If the objects really have been deleted, the set's users soon find that
	// out and set the dead flag. If they do not, the objects exist but are hidden from this process.
	err := wait.Retry(wait.Within(4*file.WatchPeriod), func() error {
		if err := f.State(); err != nil {
			return err
		}
		err := s.backend.Find(f, 0)
		if errors.Is(err, base.ErrRemoved) {
			if err = IfUnused(f, err); err == nil {
				return wait.For("the set's users")
			}
		}
		return err
	})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Hidden()
	} else if err == nil && s.origin.PredatesBoot {
		return IfUnused(f, Noun.Gone())
	}
	return err
}

func (s *Set) Destroy(why file.Death) error {
	s.FlagDead(why)
	if CheckOwner(s.File) != nil || s.origin.MayBeCopy {
		return nil
	}
	return s.backend.Destroy(s.File, false)
}

func (s *Set) DestroyDraft(draft *file.File) error {
	if owns, err := OwnsObjects(draft); !owns {
		return err
	}
	if err := draft.CheckABI(s.ABI); err != nil {
		return err
	}
	return s.backend.Destroy(draft, true)
}

func (s *Set) Interrupt() {
	for i := range s.Sems {
		if !s.Sems[i].IsEntered() {
			continue
		}
		if sleeper, ok := s.Sems[i].Handle.(Sleeper); ok {
			sleeper.Interrupt()
		} else if s.traits.Interrupter != nil {
			s.traits.Interrupter.Interrupt(s.Sems[i].Queue())
		}
	}
}

func (s *Set) WakeAll() {
	if s.traits.WakeAll != nil {
		s.traits.WakeAll(s.File)
	}
}

// Looked checks the first of the set's objects, and each of the others in turn.
// It also ends the long sleeps on a set that has died while its objects remain.
func (s *Set) Looked(bool) {
	s.nextObject = (s.nextObject + 1) % len(s.Sems)
	if s.State() == nil && (s.hasLost(0) || s.hasLost(s.nextObject)) {
		s.FlagDead(file.Gone)
	}
	if s.traits.Interrupter != nil && s.State() != nil {
		s.Interrupt()
	}
}
