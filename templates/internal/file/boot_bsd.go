//go:build darwin || freebsd

package file

import (
	"encoding/hex"
	"runtime"
	"syscall"
)

// bootID returns nothing on a release that lacks the variable.
func (System) bootID() []byte {
	if runtime.GOOS == "freebsd" {
		id, _ := syscall.Sysctl("kern.boot_id")
		return []byte(hex.EncodeToString([]byte(id))) // It is 16 random bytes, and the first may be zero.
	}
	id, _ := syscall.Sysctl("kern.bootsessionuuid")
	return []byte(id)
}
