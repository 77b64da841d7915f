//go:build sema_sysv && sema_poll

package sema

// The tag sema_poll runs here the code for systems that have no timed wait and
// do not check SEMVMX. It is a variable so as to come before any child's role.
var _ = func() bool {
	backendSleeps, sysvChecksMax = false, false
	return true
}()
