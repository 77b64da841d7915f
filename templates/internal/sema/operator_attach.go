//go:build sema_system && sema_operator && sema_permits

package sema

// attachWithoutMarking is attachObjects, but leaves the file as it is if an object is missing.
func attachWithoutMarking(s *semSet) error {
	s.makeStates()
	return openHandles(s.file, s.states)
}
