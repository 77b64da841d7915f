//go:build unix || windows

package operator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/set"
)

// A description is what can be learnt of a set without changing it.
type description struct {
	Path       string                 `json:"path"`
	Type       string                 `json:"type"`
	Kind       string                 `json:"kind"`
	ABI        string                 `json:"abi"`
	State      string                 `json:"state"` // "live", "dead" or "unknown"
	Why        string                 `json:"why"`
	Owner      uint32                 `json:"owner"`
	Mode       string                 `json:"mode"`
	Created    time.Time              `json:"created,omitzero"` // a C set does not record it
	InUse      *bool                  `json:"in_use,omitempty"` // only of a C set: whether any process has it open
	Draft      string                 `json:"draft,omitempty"`  // the name of a C set's draft, if there is one
	Semaphores []semaphoreDescription `json:"semaphores,omitempty"`
	*PoolDescription
}

// A semaphoreDescription leaves out what the system does not tell.
type semaphoreDescription struct {
	Index   int    `json:"index"`
	Count   *int   `json:"count,omitempty"`
	Waiters *int   `json:"waiters,omitempty"`
	Name    string `json:"name,omitempty"`
	Key     string `json:"key,omitempty"`
	ID      *int   `json:"id,omitempty"`
	Number  int    `json:"number,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
}

// isFlaggedDead reads the dead flag.
func isFlaggedDead(f *file.File) (bool, error) {
	var word [4]byte
	_, err := f.FD.ReadAt(word[:], file.HeaderSize-4)
	return word != [4]byte{}, err
}

// describe describes the set or pool at path.
func (o Operator) describe(path string) (*description, error) {
	if name := cFileAt(path); name != "" {
		d, err := o.describeC(path, name)
		return d, base.PathError("semaphore inspect", name, err)
	}
	f, err := file.Read(set.Noun, path, os.O_RDONLY)
	if err != nil {
		return nil, base.PathError("semaphore inspect", path, err)
	}
	defer f.Release()
	d := &description{
		Path: path, Type: "set", Kind: f.Kind(), ABI: f.ABI(), Owner: f.Owner(), Mode: fmt.Sprintf("%04o", f.Info.Mode().Perm()),
		Created: time.Unix(f.Created, 0).UTC(),
	}
	if f.Kind() == "pool" {
		return d, base.PathError("semaphore inspect", path, describePool(f, d))
	}
	d.Semaphores = make([]semaphoreDescription, f.Len)
	for i := range d.Semaphores {
		d.Semaphores[i].Index = i
	}
	if b := o.find(f); b != nil {
		err = describeOwn(*b, f, d.Semaphores)
	} else {
		err = describeOther(f, d.Semaphores)
	}
	d.setState(err)
	return d, nil
}

// setState takes the outcome of looking for a set's semaphores.
func (d *description) setState(err error) {
	switch {
	case err == nil && d.Kind == "unnamed":
		d.State, d.Why = "live", "it has not been removed, and needs nothing but its file"
	case err == nil:
		d.State, d.Why = "live", "it has not been removed, and the system has its semaphores"
	case errors.Is(err, base.ErrRemoved):
		d.State, d.Why = "dead", err.Error()
	default:
		d.State, d.Why = "unknown", err.Error()
	}
}

// An inspected set is one whose Attach leaves it as it is, even if a semaphore is missing.
type inspected struct {
	*set.Set
	backend set.Backend
	header  *file.File
}

func (s inspected) Attach() error {
	if err := s.JoinIfAlive(); err != nil {
		return err
	}
	if !os.SameFile(s.File.Info, s.header.Info) {
		return errors.New("it was replaced while it was being read")
	}
	return s.AttachWith(s.backend.Open)
}

// describeOwn opens the set, but never sets its dead flag.
func describeOwn(b program.Build, header *file.File, all []semaphoreDescription) error {
	s := set.New(b.Backend, header.Path, base.Config{})
	for i := range all { // A dead set has these names too.
		all[i].Name, all[i].Key = systemNameOf(header, i), keyOf(header, i)
		if header.Kind() == "unnamed" {
			all[i].Offset = int64(s.Offset(i))
		}
	}
	s.Contents = inspected{s, b.Backend, header}
	if err := s.Open(); err != nil {
		return withoutNotExist(err)
	}
	defer s.Release()
	for i := range all {
		h := s.Sems[i].Handle
		if n, err := h.Count(); err == nil {
			all[i].Count = &n
		}
		id := h.Identity()
		all[i].Name, all[i].Offset, all[i].Waiters = id.Name, id.Offset, waitersOn(b, s, i)
		if header.Kind() == "sysv" {
			all[i].ID, all[i].Number = &id.ID, id.Index
		}
	}
	return nil
}

// withoutNotExist drops the fs.ErrNotExist that Open puts before a dead set's error.
func withoutNotExist(err error) error {
	var joined interface{ Unwrap() []error }
	if errors.Is(err, base.ErrRemoved) && errors.As(err, &joined) && errors.Is(joined.Unwrap()[0], fs.ErrNotExist) {
		return joined.Unwrap()[1]
	}
	return err
}
