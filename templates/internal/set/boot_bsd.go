//go:build darwin || freebsd

package set

import (
	"encoding/hex"
	"runtime"
	"syscall"
)

func init() { bootID = bsdBootID }

func bsdBootID() ([]byte, error) {
	name := "kern.bootsessionuuid"
	if runtime.GOOS == "freebsd" {
		name = "kern.boot_id"
	}
	id, err := syscall.Sysctl(name)
	if runtime.GOOS == "freebsd" {
		id = hex.EncodeToString([]byte(id)) // It is 16 random bytes, and the first may be zero.
	}
	return []byte(id), err
}
