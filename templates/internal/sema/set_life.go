//go:build sema

package sema

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// Deciding whether a set is dead.
//
// A set can look dead from one process while others are still using it. In a
// container the boot ID may differ, and the system's objects may be out of
// sight. So on Linux every user holds a shared flock on the set's file, and a
// set that looks dead is believed to be only if no one holds that lock.

var (
	// errSemGone is for a set that vanished without a call to Remove.
	errSemGone = fmt.Errorf("%w from outside: by a restart, rm, ipcrm, or systemd's RemoveIPC, which deletes a user's IPC objects at logout (see logind.conf)", ErrRemoved)

	errSemHidden = fmt.Errorf("%w: other processes are using it, but its semaphores cannot be seen from here; "+
		"System V ones need the same IPC namespace as those processes, and named ones the same /dev/shm", ErrMismatch)
)

// join makes this process one of the set's users, unless the set is dead.
func (f *semFile) join(deadline time.Time) error {
	return semRetry(deadline, func() error {
		if f.predatesBoot() {
			// After a restart many processes may ask at once whether the set has
			// users. They take turns, so that none mistakes another for a user.
			unlock, err := f.lock()
			if err != nil {
				return err
			}
			defer unlock()
		}
		err := f.checkAlive()
		if err != nil {
			f.dropUser()
		} else if err = f.addUser(); err == nil {
			err = f.state() // The set may have been marked dead before we were counted.
		}
		return err
	})
}

// checkAlive returns nil if the set is alive, and ErrRemoved if it is dead.
// If it had to prove that, no process can join the set until dropUser is called.
func (f *semFile) checkAlive() error {
	if f.changedOwner() && !errors.Is(findObject(f, 0), ErrRemoved) {
		return f.errChangedOwner()
	}
	// If the objects really have been deleted, the set's users soon find that
	// out and mark it dead. If they do not, they can see what we cannot.
	err := semRetry(time.Now().Add(4*semWatchPeriod), func() error {
		err := f.state()
		if err != nil {
			return err
		}
		switch err = findObject(f, 0); {
		case err == nil && f.predatesBoot() && f.excludeUsers():
			return errSemGone
		case errors.Is(err, ErrRemoved) && !f.excludeUsers():
			return errSemWaiting
		}
		return err
	})
	if errors.Is(err, errSemWaiting) {
		return errSemHidden
	}
	return err
}

// changedOwner reports whether the header names system objects that do not
// belong to the file's owner. Such objects are never opened or destroyed,
// because a forged file could otherwise aim us at another user's semaphores.
func (f *semFile) changedOwner() bool { return f.namesObjects() && f.owner != f.Owner }

func (f *semFile) errChangedOwner() error {
	return fmt.Errorf("%w: the set was made by user %d, but its file belongs to user %d; if its owner was changed by mistake, run: chown %[2]d %[4]s",
		fs.ErrPermission, f.Owner, f.owner, semQuote(f.path))
}

// predatesBoot reports whether the set seems to be from before the last restart.
// Only an unnamed set in a file on disk can be: any other vanishes with a restart.
func (f *semFile) predatesBoot() bool {
	if f.kind() != "unnamed" || f.Boot[0] == 0 {
		return false
	}
	id := bootID()
	return len(id) > 0 && !bytes.HasPrefix(id, f.Boot[:]) && !isInMemory(f.fd)
}

// markGone tells every user of the set that it has vanished.
func (f *semFile) markGone() error {
	f.markDead(semGone)
	return f.state()
}

// markDead ends the set for every process that has it open.
func (f *semFile) markDead(why uint32) {
	f.removed.CompareAndSwap(0, why)
	if f.isThisBackends() {
		wakeEveryone(f, true)
	}
}
