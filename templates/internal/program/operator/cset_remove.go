//go:build unix || windows

package operator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// removeC takes the steps of semaconf_remove, for a set of any build. The name is what cFileAt
// found from path. If path is itself a draft's name, only the draft is cleared away.
func (o Operator) removeC(path, name string) (err error) {
	draftName := path + cDraftSuffix
	if isCDraft(path) {
		draftName = path
	}
	var turn *cSet
	err = wait.Retry(wait.Within(wait.Patience), func() (err error) {
		turn, err = o.takeTurn(draftName)
		return err
	})
	if err != nil {
		return fmt.Errorf("the draft %s: %w", draftName, err)
	}
	defer turn.file.Release()
	if draftName != path {
		err = o.removeCSet(path)
	}
	if name == draftName && errors.Is(err, fs.ErrNotExist) {
		err = nil // The draft was all that there was to remove.
	}
	return errors.Join(err, base.WithoutPath(file.Sys.Delete(draftName)))
}

// takeTurn locks an empty draft of this user's, or returns a wait.Obstacle.
func (o Operator) takeTurn(name string) (*cSet, error) {
	draft, err := openC(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if errors.Is(err, fs.ErrExist) {
		if draft, err = openC(name, os.O_RDWR); errors.Is(err, fs.ErrNotExist) {
			err = wait.For("a turn")
		}
	}
	if err != nil {
		return nil, err
	}
	if err := o.claimDraft(draft); err != nil {
		draft.file.Release()
		return nil, err
	}
	return draft, nil
}

// claimDraft locks the draft. If a killed creator left it, it is cleared away for the next attempt.
func (o Operator) claimDraft(draft *cSet) error {
	f := draft.file
	if locked, err := tryCLock(f); err != nil {
		return err
	} else if !locked || !f.IsAt(f.Path) {
		return wait.For("the process that is creating or removing the set, which may be stopped")
	}
	info, err := f.FD.Stat() // The last holder of the lock may have written to it since it was opened.
	if err != nil {
		return base.WithoutPath(err)
	}
	links, err := file.Sys.LinkCount(f.FD)
	switch err = errors.Join(err, draft.checkOwner()); {
	case err != nil:
		return err
	case links > 1:
		return errors.New("it has a second name; delete it")
	case info.Size() == 0 && f.Owner() == file.Sys.User():
		return nil
	case info.Size() > 0:
		if err := draft.readHeader(); err != nil {
			return err
		}
		if err := o.destroyObjects(draft); err != nil {
			return err
		}
	}
	if err := file.Sys.Delete(f.Path); err != nil {
		return base.WithoutPath(err)
	}
	return wait.For("a turn")
}

// removeCSet flags the file first and deletes it last, so that a second call finishes the work of one that was killed.
func (o Operator) removeCSet(path string) error {
	s, err := openC(path, os.O_RDWR)
	if err != nil {
		return err
	}
	defer s.file.Release()
	if err := s.readHeader(); err != nil {
		return err
	}
	if err := s.checkOwner(); err != nil {
		return err
	}
	inUse, err := isCLocked(s.file)
	if err != nil {
		return err
	}
	// Deleting the file of semaphores that are out of reach would strand them.
	if err := o.checkC(s, inUse, s.identifyAll()); errors.Is(err, base.ErrMismatch) || errors.Is(err, errCHidden) {
		return err
	}
	if _, err := s.file.FD.WriteAt([]byte("x"), cFlagOffset); err != nil {
		return base.WithoutPath(err)
	}
	if err := o.destroyObjects(s); err != nil {
		return err
	}
	return base.WithoutPath(file.Sys.Delete(path))
}

// destroyObjects spares the original of a copy.
func (o Operator) destroyObjects(s *cSet) error {
	objects, err := o.objectsOf(s)
	if err != nil || s.isCopy {
		return err
	}
	return objects.destroy()
}

func (s *cSet) checkOwner() error {
	if user := file.Sys.User(); user != 0 && user != s.file.Owner() {
		return fmt.Errorf("%w: the file belongs to user %d, and only that user or root may remove it", fs.ErrPermission, s.file.Owner())
	}
	return nil
}
