//go:build unix && sema_poll

package posixsem

// With this tag, tests run the code for systems that have no timed wait.
func init() { HasTimedWait = false }
