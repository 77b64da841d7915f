//go:build unix && sema_poll

package sysvsem

// With this tag, tests run the code for systems that have no timed wait and do not check SEMVMX.
func init() { actsLikeBSD = true }
