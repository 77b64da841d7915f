//go:build unix && !aix && !netbsd

package main

import "golang.org/x/sys/unix"

// These are options for wait4.
const (
	reportStop     = unix.WUNTRACED
	reportContinue = unix.WCONTINUED | unix.WNOHANG
)
