//go:build sema_posix && sema_poll

package sema

// The tag sema_poll runs here the code for systems that have no timed wait.
// It is a variable so as to come before any child's role.
var _ = func() bool {
	backendSleeps = false
	return true
}()
