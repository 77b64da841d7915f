//go:build sema && sema_operator && sema_permits

package sema

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// "semaconf inspect" and "semaconf remove" use these functions.
// They are not part of the package that programs import.

// A Description is what can be learnt of a set without changing it.
type Description struct {
	Path       string                 `json:"path"`
	Type       string                 `json:"type"`
	Kind       string                 `json:"kind"`
	ABI        string                 `json:"abi"`
	State      string                 `json:"state"` // "live", "dead" or "unknown"
	Why        string                 `json:"why"`
	Owner      uint32                 `json:"owner"`
	Mode       string                 `json:"mode"`
	Created    time.Time              `json:"created"`
	Semaphores []SemaphoreDescription `json:"semaphores,omitempty"`
	*PoolDescription
}

// A SemaphoreDescription leaves out what the system does not tell.
type SemaphoreDescription struct {
	Index   int    `json:"index"`
	Count   *int   `json:"count,omitempty"`
	Waiters *int   `json:"waiters,omitempty"`
	Name    string `json:"name,omitempty"`
	Key     string `json:"key,omitempty"`
	ID      *int   `json:"id,omitempty"`
	Number  int    `json:"number,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
}

// IsOtherBackends reports whether path holds a set that this build cannot use.
func IsOtherBackends(path string) bool {
	f, err := readSemFile(semSetNoun, path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer f.release()
	if f.kind() == "pool" { // Any back end can use a pool, but only one can remove the set that an older build keeps beside it.
		return IsOtherBackends(poolBellPath(path))
	}
	return f.abi() != semABI()
}

// Describe describes the set at path.
func Describe(path string) (*Description, error) {
	f, err := readSemFile(semSetNoun, path, os.O_RDONLY)
	if err != nil {
		return nil, semError("inspect", path, err)
	}
	defer f.release()
	d := &Description{
		Path: path, Type: "set", Kind: f.kind(), ABI: f.abi(), Owner: f.owner(), Mode: fmt.Sprintf("%04o", f.info.Mode().Perm()),
		Created: time.Unix(f.Created, 0).UTC(),
	}
	if f.kind() == "pool" {
		return d, semError("inspect", path, describePool(f, d))
	}
	d.Semaphores = make([]SemaphoreDescription, f.Len)
	for i := range d.Semaphores {
		d.Semaphores[i].Index = i
	}
	if f.abi() == semABI() {
		err = describeOwn(f, d.Semaphores)
	} else {
		err = describeOther(f, d.Semaphores)
	}
	switch {
	case err == nil && f.kind() == "unnamed":
		d.State, d.Why = "live", "it has not been removed, and needs nothing but its file"
	case err == nil:
		d.State, d.Why = "live", "it has not been removed, and the system has its semaphores"
	case errors.Is(err, ErrRemoved):
		d.State, d.Why = "dead", err.Error()
	default:
		d.State, d.Why = "unknown", err.Error()
	}
	return d, nil
}

// describeOwn is like Open, except that it never marks the set as dead.
func describeOwn(header *semFile, all []SemaphoreDescription) error {
	set := newSemSet(header.path, Config{})
	set.file = header
	for i := range all {
		describeObject(&semState{set: set, index: i}, &all[i], false)
	}
	set.contents.attach = func() error {
		if !os.SameFile(set.file.info, header.info) {
			return errors.New("it was replaced while it was being read")
		}
		return attachWithoutMarking(set)
	}
	if err := set.open(); err != nil {
		return withoutNotExist(err)
	}
	defer set.release()
	for i := range set.states {
		if n, err := set.states[i].count(); err == nil {
			all[i].Count = &n
		}
		describeObject(&set.states[i], &all[i], true)
	}
	return nil
}

// withoutNotExist drops the fs.ErrNotExist that Open puts before a dead set's error.
func withoutNotExist(err error) error {
	var reason *semCausedError
	if errors.Is(err, ErrRemoved) && errors.As(err, &reason) {
		return reason
	}
	return err
}

// RemoveAny removes a pool, or a set of any back end.
func RemoveAny(path string) error {
	if f, err := readSemFile(semSetNoun, path, os.O_RDONLY); err == nil {
		f.release()
		if f.kind() == "pool" {
			return poolError("remove", path, removePool(path, RemoveAny))
		}
	}
	if !IsOtherBackends(path) {
		return Remove(path)
	}
	deadline := semDeadline()
	draft, unlock, err := lockPath(path, deadline)
	if err == nil { // The lock on the set's own file is enough.
		defer unlock()
	}
	return semError("remove", path, semRetry(deadline, func() error { return removeOther(path, draft) }))
}
