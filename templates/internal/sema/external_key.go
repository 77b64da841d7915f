//go:build sema && sema_interop && (darwin || dragonfly || freebsd || linux || netbsd || openbsd)

package sema

import (
	"os"
	"syscall"
)

// externalKey is ftok, which is the same in glibc, musl, bionic, Darwin and the BSDs.
func externalKey(path string, id byte) (uint32, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, withoutPath(err)
	}
	stat := info.Sys().(*syscall.Stat_t)
	return uint32(id)<<24 | uint32(stat.Dev&0xff)<<16 | uint32(stat.Ino&0xffff), nil //nolint:unconvert // The fields' types differ by port.
}
