//go:build unix

package operator

import (
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/futex"
	"github.com/semaconf/semaconf/templates/internal/posixnamed"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys/posixsem"
	"github.com/semaconf/semaconf/templates/internal/sysv"
)

// systemNameOf returns the name of semaphore i, if its kind has names.
func systemNameOf(f *file.File, i int) string {
	if f.Kind() != "named" {
		return ""
	}
	return posixnamed.Name(f, i)
}

// otherFile returns where the C library that made a named set keeps semaphore i.
func otherFile(f *file.File, i int) string {
	return posixsem.BackingFile(posixnamed.Name(f, i), libraryOf(f))
}

// keyOf returns the key of the kernel set that holds semaphore i, if there is one.
func keyOf(f *file.File, i int) string {
	if f.Span == 0 {
		return ""
	}
	return fmt.Sprintf("0x%08x", sysv.Key(f, i/int(f.Span)))
}

// waitersOn returns nil for a back end that does not count waiters.
func waitersOn(b program.Build, s *set.Set, i int) *int {
	switch backend := b.Backend.(type) {
	case futex.Backend:
		waiters := int((*[3]atomic.Uint32)(s.Slot(i))[2].Load()) // The layout is in docs/formats.md.
		return &waiters
	case sysv.Backend:
		getWaiters := 3 // This is GETNCNT, from sys/sem.h.
		if runtime.GOOS == "linux" || runtime.GOOS == "android" {
			getWaiters = 14
		}
		id := s.At(i).Identity()
		if waiters, errno := backend.Calls.Control(int32(id.ID), uint16(id.Index), getWaiters, nil); errno == 0 && backend.Traits().TimedWait {
			return &waiters
		}
	}
	return nil
}
