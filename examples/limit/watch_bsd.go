//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package main

import (
	"errors"

	"golang.org/x/sys/unix"
)

// watchProcess returns a function that waits for a process, which need not be a child, to end.
func watchProcess(pid int) (awaitExit func()) {
	events := []unix.Kevent_t{{Fflags: unix.NOTE_EXIT}}
	unix.SetKevent(&events[0], pid, unix.EVFILT_PROC, unix.EV_ADD)
	queue, err := unix.Kqueue()
	if err == nil {
		_, err = unix.Kevent(queue, events, nil, nil)
	}
	if err != nil {
		return func() { pollProcess(pid) }
	}
	return func() {
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Kevent(queue, nil, events, nil)
		}
	}
}
