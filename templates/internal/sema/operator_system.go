//go:build sema_system && !sema_sysv && sema_operator && sema_permits

package sema

// describeObject adds a semaphore's system name. These systems do not count waiters.
func describeObject(s *semState, d *SemaphoreDescription, _ bool) {
	id := s.identity()
	d.Name, d.Offset = id.Name, id.Offset
}
