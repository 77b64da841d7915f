//go:build unix && sema_fcntl

package file

// With this tag, tests run the code for systems whose record locks belong to the whole process.
func init() { SetOpenFileLock = 0 }
