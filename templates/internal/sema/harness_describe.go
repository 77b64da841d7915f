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
	f, err := readSemFile(path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer f.release()
	if f.kind() == "pool" { // Any back end can use a pool, but only one can remove its bells.
		return IsOtherBackends(poolBellPath(path))
	}
	return !f.isThisBackends()
}

// Describe describes the set at path.
func Describe(path string) (*Description, error) {
	f, err := readSemFile(path, os.O_RDONLY)
	if err != nil {
		return nil, semError("inspect", path, err)
	}
	defer f.release()
	d := &Description{
		Path: path, Type: "set", Kind: f.kind(), ABI: f.abi(), Owner: f.owner, Mode: fmt.Sprintf("%04o", f.info.Mode().Perm()),
		Created: time.Unix(f.Created, 0).UTC(),
	}
	if f.kind() == "pool" {
		return describePool(d), nil
	}
	d.Semaphores = make([]SemaphoreDescription, f.Len)
	for i := range d.Semaphores {
		d.Semaphores[i].Index = i
	}
	if f.isThisBackends() {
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
	for i := range all {
		describeObject(&semState{file: header, index: i}, &all[i], false)
	}
	f, err := openSemFile(header.path)
	if err != nil {
		return err
	}
	defer f.release()
	if !os.SameFile(f.info, header.info) {
		return errors.New("it was replaced while it was being read")
	}
	sems := newSet(f).sems
	if err = f.join(semDeadline()); err == nil {
		err = attachObjects(f, sems)
	}
	if err != nil {
		return err
	}
	defer detachObjects(sems)
	for i := range sems {
		if n, err := sems[i].impl.count(); err == nil {
			all[i].Count = &n
		}
		describeObject(&sems[i].impl, &all[i], true)
	}
	return nil
}

// RemoveAny removes a pool, or a set of any back end.
func RemoveAny(path string) error {
	if f, err := readSemFile(path, os.O_RDONLY); err == nil {
		if f.release(); f.kind() == "pool" {
			return poolError("remove", path, removePool(path, RemoveAny))
		}
	}
	if !IsOtherBackends(path) {
		return Remove(path)
	}
	deadline := semDeadline()
	if _, unlock, err := lockPath(path, deadline); err == nil { // The lock on the set's own file is enough.
		defer unlock()
	}
	open := func(path string) (*semFile, error) { return readSemFile(path, os.O_RDWR) }
	return semError("remove", path, withLockedSet(path, open, deadline, removeOther))
}
