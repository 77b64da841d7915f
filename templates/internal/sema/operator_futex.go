//go:build sema_futex && sema_operator && sema_permits

package sema

func attachWithoutMarking(s *semSet) error { return s.attachObjects() }

// describeObject adds a semaphore's system name and, if it is attached, its waiters.
func describeObject(s *semState, d *SemaphoreDescription, attached bool) {
	if d.Offset = s.identity().Offset; attached {
		waiters := int(s.slot.waiters.Load())
		d.Waiters = &waiters
	}
}
