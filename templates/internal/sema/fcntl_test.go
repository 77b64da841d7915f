//go:build unix && sema && sema_fcntl

package sema

// The tag sema_fcntl runs here the code for systems whose record locks belong to
// the whole process. This is a variable's initialiser so that it runs before the
// init function that starts a child's role.
var _ = func() bool {
	fcntlSetOpenFileLock = 0
	return true
}()
