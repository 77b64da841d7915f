//go:build unix || windows

package operator

import (
	"errors"
	"fmt"
	"os"

	"github.com/semaconf/semaconf/templates/internal/base"
)

var errCHidden = errors.New("a process has the set open, but its semaphores cannot be seen from here; " +
	"run this in that process's container, or stop the process")

// describeC describes the C set or the draft in the named file, which was found from path.
func (o Operator) describeC(path, name string) (*description, error) {
	s, err := openC(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer s.file.Release()
	isEmptyDraft := isCDraft(name) && s.file.Info.Size() == 0
	if !isEmptyDraft {
		if err := s.readHeader(); err != nil {
			return nil, err
		}
	}
	inUse, err := isCLocked(s.file)
	if err != nil {
		return nil, err
	}
	d := &description{
		Path: path, Type: "c-set", Kind: s.kind, Owner: s.file.Owner(), Mode: fmt.Sprintf("%04o", s.file.Info.Mode().Perm()),
		InUse: &inUse, Semaphores: s.identifyAll(),
	}
	if !isEmptyDraft {
		d.ABI = s.abi()
	}
	if isCDraft(name) {
		d.Type, d.Draft, d.State, d.Why = "c-draft", name, "dead", "a process was killed while it was creating or removing the set"
		if inUse {
			d.State, d.Why = "unknown", "a process is creating or removing the set"
		}
		return d, nil
	}
	if _, err := os.Lstat(name + cDraftSuffix); err == nil {
		d.Draft = name + cDraftSuffix
	}
	d.setState(o.checkC(s, inUse, d.Semaphores))
	return d, nil
}

// checkC returns nil if the set is live, and ErrRemoved if it is dead. It adds what the system tells to all.
func (o Operator) checkC(s *cSet, inUse bool, all []semaphoreDescription) error {
	objects, err := o.objectsOf(s)
	switch {
	case err != nil:
		return err
	case s.isCopy:
		return base.Caused(errors.New("it is a copy, and the semaphores stay with the original"), base.ErrRemoved)
	case s.isRemoved:
		return base.Caused(errors.New("it was flagged as removed, but its file was not deleted"), base.ErrRemoved)
	}
	if err = objects.describe(all); errors.Is(err, base.ErrRemoved) && inUse && s.kind != "unnamed" {
		return errCHidden
	}
	return err
}
