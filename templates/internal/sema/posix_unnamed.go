//go:build unix && sema_unnamed

package sema

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"syscall"
)

// Unnamed POSIX semaphores: a sem_t for each in the set's mapped file.
// C libraries lay a sem_t out differently, so the ABI names the library.

const backendKind = "unnamed"

type semHandle struct{ posixSem }

func backendABI() string {
	return "unnamed " + libcName() + " " + strconv.Itoa(strconv.IntSize) + "-bit"
}

func backendSlotSize() int { return semLineSize }

// semOffset leaves room before the sem_t for a claim, where waiters poll.
func semOffset(i int) int { return semSlotOffset(i) + pollSlotSize() }

func (s *semState) identity() Identity { return Identity{Offset: int64(semOffset(s.index))} }

// The semaphores are in the file, so the system has nothing of its own to lose.
func findObject(*semFile, int) error { return nil }
func objectHome() string             { return "" }

func createHandles(f *semFile, sems []semState, c Config) error {
	if size := backendStateSize(); size > semLineSize-pollSlotSize() {
		return fmt.Errorf("%w: a sem_t of %d bytes does not fit its slot", errors.ErrUnsupported, size)
	}
	_ = openHandles(f, sems) // For this back end it cannot fail.
	for i := range sems {
		errno := semInit(sems[i].sem, c.Value)
		switch err := callError("sem_init", errno); {
		case errno == syscall.EPERM && runtime.GOOS == "openbsd": // This is how OpenBSD refuses to share a semaphore.
			return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
		case errno == syscall.ENOSPC, errno == syscall.EMFILE, errno == syscall.ENFILE:
			return fmt.Errorf("%w: %w: this is not the disk: the limit on semaphores (SEM_NSEMS_MAX) or open files (ulimit -n) is reached", ErrExhausted, err)
		case err != nil:
			return err
		}
	}
	return nil
}

func openHandles(f *semFile, sems []semState) error {
	for i := range sems {
		sems[i].sem = uintptr(f.slot(i)) + uintptr(pollSlotSize())
	}
	return nil
}

func closeHandles([]semState) {}

// destroyObjects does not call sem_destroy, which is undefined while another
// process may be waiting. The semaphores go with the file.
func destroyObjects(*semFile, bool) error { return nil }
