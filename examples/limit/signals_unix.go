//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	// endingSignals end a wait for permits. They must be caught, because no default action ends process 1.
	endingSignals = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT}
	// otherSignals matter only to the command.
	otherSignals = []os.Signal{unix.SIGALRM, unix.SIGCONT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH}
	// terminalSignals are those that a terminal, or a shell's fg, sends to the whole foreground group.
	terminalSignals = []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGWINCH, unix.SIGCONT}
)

// A relay receives limit's signals.
type relay chan os.Signal

func newRelay() relay {
	r := make(relay, 16)
	for _, s := range endingSignals {
		if !signal.Ignored(s) { // The command must inherit what nohup has ignored.
			signal.Notify(r, s)
		}
	}
	return r
}

// during calls wait, and cancels it if a signal comes. It returns that signal, or 0.
func (r relay) during(wait func(context.Context)) syscall.Signal {
	ctx, cancel := context.WithCancel(context.Background())
	caught := make(chan syscall.Signal, 1)
	go func() {
		defer close(caught)
		select {
		case s := <-r:
			caught <- s.(syscall.Signal)
			cancel()
		case <-ctx.Done():
		}
	}()
	wait(ctx)
	cancel()
	return <-caught
}

// passTo sends signals on to a command that has just started, except those that it has had too.
func (r relay) passTo(pid int) {
	early := len(r) // These came before there was a command to share them.
	signal.Notify(r, slices.Concat(endingSignals, otherSignals)...)
	go func() {
		for s := range r {
			if early--; early >= 0 || !slices.Contains(terminalSignals, s) || !sharesForeground(pid) {
				_ = unix.Kill(pid, s.(syscall.Signal)) // The command may have ended, or become another user's.
			}
		}
	}()
}

// foreground returns the foreground group of limit's terminal, or 0 if it has none.
func foreground() int {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return 0
	}
	defer func() { _ = unix.Close(terminal) }()
	group, _ := unix.IoctlGetInt(terminal, unix.TIOCGPGRP) // It is 0 if the terminal has hung up.
	// The answer has 32 bits, which a big-endian machine puts in the upper half.
	return int(int32(group) | int32(int64(group)>>32))
}

// groupOf returns the group of a process, which is limit if pid is 0.
func groupOf(pid int) int {
	group, _ := unix.Getpgid(pid) // It is -1 if the process has gone.
	return group
}

func sharesForeground(pid int) bool {
	group := foreground()
	return group > 0 && group == groupOf(0) && group == groupOf(pid)
}

// isShellsJob reports whether limit's parent runs it as a job on a terminal, and so watches for it to stop.
func isShellsJob() bool { return foreground() > 0 && groupOf(os.Getppid()) != groupOf(0) }

// endBy ends limit by a signal, since a shell's loop stops only for that. Go cannot restore a signal's
// default action, but exec does. Where that fails, and in process 1, the status is what a shell would show.
func endBy(s syscall.Signal) (status int) {
	status = 128 + int(s)
	script := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", int(s), status) // A core file would replace the command's.
	_ = syscall.Exec("/bin/sh", []string{"sh", "-c", script}, nil)
	return status
}
