//go:build unix && sema_sysv && sema_operator && sema_permits

package sema

import (
	"fmt"
	"runtime"
)

// describeObject adds a semaphore's system name and, if it is attached, its waiters.
func describeObject(s *semState, d *SemaphoreDescription, attached bool) {
	if span := int(s.set.file.Span); span > 0 {
		d.Key = fmt.Sprintf("0x%08x", s.set.file.key(s.index/span))
	}
	if !attached {
		return
	}
	id := s.identity()
	d.ID, d.Number = &id.ID, id.Index
	getWaiters := 3 // This is GETNCNT, from sys/sem.h.
	if runtime.GOOS == "linux" || runtime.GOOS == "android" {
		getWaiters = 14
	}
	if waiters, errno := semctl(s.id, s.num, getWaiters, nil); errno == 0 && backendSleeps {
		d.Waiters = &waiters
	}
}
