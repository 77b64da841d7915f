//go:build (unix && sema_named) || (sema && sema_operator)

package sema

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"runtime"
)

// posixName returns the name of semaphore i. It has 14 bytes, the most that old NetBSD
// allows. The owner is hashed into it, so that a user cannot write a header which
// names another user's semaphores.
func (h *semHeader) posixName(i int) string {
	sum := sha256.Sum256([]byte(fmt.Sprint(h.Token, h.Owner, i)))
	return "/" + base32.StdEncoding.EncodeToString(sum[:10])[:13]
}

// backingFile returns where the given C library keeps a semaphore, if in a file.
func backingFile(name, libc string) string {
	name = name[1:] // The file's name lacks the leading slash.
	switch runtime.GOOS {
	case "linux":
		if libc == "glibc" {
			return "/dev/shm/sem." + name
		}
		return "/dev/shm/" + name
	case "freebsd":
		return "/tmp/SEMD" + name
	case "dragonfly":
		return "/var/run/sem/" + name
	case "solaris", "illumos":
		return "/tmp/.SEMD" + name
	}
	return ""
}
