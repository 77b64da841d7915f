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
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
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
		if id := s.At(i).Identity(); backend.Traits().TimedWait {
			return sysvWaiters(backend.Calls, int32(id.ID), id.Index)
		}
	}
	return nil
}

const isLinux = runtime.GOOS == "linux" || runtime.GOOS == "android"

// sysvWaiters returns how many sleep on a System V semaphore, or nil if the system does not tell.
func sysvWaiters(calls sysvsem.Calls, id int32, number int) *int {
	getWaiters := 3 // This is GETNCNT, from sys/sem.h.
	if isLinux {
		getWaiters = 14
	}
	if waiters, errno := calls.Control(id, uint16(number), getWaiters, nil); errno == 0 {
		return &waiters
	}
	return nil
}
