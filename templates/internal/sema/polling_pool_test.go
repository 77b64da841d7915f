//go:build sema && sema_permits && sema_poll

package sema

// The tag sema_poll runs here the code for pools that have no futex. This is a
// variable's initialiser so that it runs before the init function that starts a child's role.
var _ = func() bool {
	poolHasFutex = func() bool { return false }
	return true
}()
