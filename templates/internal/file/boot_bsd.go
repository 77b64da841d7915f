//go:build darwin || freebsd

package file

import (
	"encoding/hex"
	"runtime"
	"syscall"
)

// bootID returns nothing on a release that lacks the variable, or in a sandbox that hides it.
func (System) bootID() ([]byte, error) {
	name := "kern.bootsessionuuid"
	if runtime.GOOS == "freebsd" {
		name = "kern.boot_id"
	}
	id, err := syscall.Sysctl(name)
	if runtime.GOOS == "freebsd" {
		id = hex.EncodeToString([]byte(id)) // It is 16 random bytes, and the first may be zero.
	}
	return []byte(id), unlessHidden(err)
}
