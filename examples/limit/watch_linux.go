package main

import (
	"errors"

	"golang.org/x/sys/unix"
)

// watchProcess returns a function that waits for a process, which need not be a child, to end.
func watchProcess(pid int) (awaitExit func()) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil { // The call came with Linux 5.3.
		return func() { pollProcess(pid) }
	}
	return func() {
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
		}
	}
}
