//go:build sema_sysv && sema_poll

package sema

// The tag sema_poll runs here the code for systems that have no timed wait and
// do not check SEMVMX. This is a variable's
// initialiser so that it runs before the init function that starts a child's role.
var _ = func() bool {
	backendSleeps, sysvChecksMax = false, false
	return true
}()
