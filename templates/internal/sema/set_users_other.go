//go:build !linux && sema

package sema

import "os"

// Only on Linux can a set's users be counted. Elsewhere a lasting flock would be
// in the way of the record lock on the same file. So here a set whose system
// objects cannot be found is taken to be dead.

func (*semFile) addUser() error     { return nil }
func (*semFile) excludeUsers() bool { return true }
func (*semFile) dropUser()          {}

// There is no boot ID either, so an unnamed set lasts as long as its file.

func bootID() []byte           { return nil }
func isInMemory(*os.File) bool { return false }
