//go:build sema_system || (sema && sema_operator)

package sema

import (
	"fmt"
	"io/fs"
)

// There are two reasons why a process may not use the objects of a set that is alive.

func errSemHidden() error {
	return semSetNoun.mismatch("other processes are using it, but its semaphores cannot be seen from here; " +
		"System V ones need the same IPC namespace as those processes, and named ones the same /dev/shm")
}

// changedOwner reports whether the header names system objects that do not
// belong to the file's owner. Such objects are never opened or destroyed,
// because a forged file could otherwise aim us at another user's semaphores.
func (f *semFile) changedOwner() bool { return f.namesObjects() && f.owner() != f.Owner }

func (f *semFile) errChangedOwner() error {
	return fmt.Errorf("%w: the set was made by user %d, but its file belongs to user %d; if its owner was changed by mistake, run: chown %[2]d %[4]s",
		fs.ErrPermission, f.Owner, f.owner(), semQuote(f.path))
}
