//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	sema "github.com/semaconf/semaconf/generated"
)

// longestVariable sets no limit, because exec says when one is too long.
const longestVariable = math.MaxInt

// findProgram searches as env does. LookPath alone would refuse the current folder,
// have no default for PATH, and call a file that may not be run missing.
func findProgram(name string) (string, error) {
	if strings.Contains(name, "/") {
		return exec.LookPath(name)
	}
	path, isSet := os.LookupEnv("PATH")
	if !isSet {
		path = "/bin:/usr/bin"
	}
	var failure error = &exec.Error{Name: name, Err: exec.ErrNotFound}
	for dir := range strings.SplitSeq(path, ":") {
		program, err := exec.LookPath(cmp.Or(dir, ".") + "/" + name)
		if err == nil {
			return program, nil
		}
		if errors.Is(err, fs.ErrPermission) {
			failure = err
		}
	}
	return "", failure
}

// runProgram runs the program as a child, and ends as that does.
func runProgram(o options, program string) (status int, err error) {
	signals := newRelay()
	var pool *sema.Pool
	endedBy := signals.during(func(ctx context.Context) { pool, err = admit(ctx, o) })
	switch {
	case endedBy != 0:
		return endBy(endedBy), nil
	case err != nil:
		return failureStatus(err), err
	}
	areShared, err := sharePermits(pool)
	if err != nil {
		return statusError, errors.Join(fmt.Errorf("cannot pass the permits on: %w", err), pool.Close())
	}
	pid, err := start(program, o.command)
	if errors.Is(err, syscall.E2BIG) && os.Unsetenv(indexesName) == nil {
		pid, err = start(program, o.command)
	}
	if err != nil {
		return startStatus(err), errors.Join(&os.PathError{Op: "exec", Path: program, Err: err}, pool.Close())
	}
	signals.passTo(pid)
	end, err := awaitEnd(pid)
	if err != nil {
		return statusError, fmt.Errorf("cannot wait for the command: %w", err)
	}
	if !areShared() || o.closes {
		err = pool.Close() // This ends the permits for descendants too, and wakes the next waiter.
	}
	if end.Signaled() {
		return endBy(end.Signal()), err
	}
	return end.ExitStatus(), err
}

// sharePermits lets the command inherit the pool's descriptors, so that its permits outlast limit.
// It also inherits a pipe, by which areShared tells whether any descendant still has them.
func sharePermits(pool *sema.Pool) (areShared func() bool, err error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	// The copies are 10 or above, since shell scripts close and write to the lower ones.
	// The pool's stay open here: where locks belong to the process, closing one would drop them.
	var last int
	for _, fd := range append(pool.Descriptors(), theirs.Fd()) {
		if last, err = unix.FcntlInt(fd, unix.F_DUPFD, 10); err != nil {
			return nil, err
		}
	}
	return func() bool {
		_ = unix.Close(last) // If this fails, the permits go back when limit ends.
		_, err := ours.Write([]byte{0})
		return !errors.Is(err, syscall.EPIPE)
	}, theirs.Close()
}

// start starts the program as env would. It inherits the descriptors that limit did, under the same numbers.
func start(program string, argv []string) (pid int, err error) {
	runtime.LockOSThread() // The command ends with this thread, so that must last.
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: endWithParent()}
	pid, err = syscall.ForkExec(program, argv, attr)
	if errors.Is(err, syscall.ENOEXEC) { // A file with no #! line is a shell script.
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"/bin/sh", program}, argv[1:]...), attr)
	}
	return pid, err
}

// awaitEnd waits for the command to end. It reaps any other child too, as process 1 must.
// If the command stops alone, limit stops too, so that the user gets the shell back.
func awaitEnd(pid int) (status unix.WaitStatus, err error) {
	for {
		child, err := unix.Wait4(-1, &status, reportStop, nil)
		if child == pid && !status.Exited() && !status.Signaled() && isShellsJob() {
			// After Ctrl-Z both stop, and limit must not stop again once both are continued.
			time.Sleep(50 * time.Millisecond)
			if child, err = unix.Wait4(pid, &status, reportContinue, nil); child == 0 {
				err = unix.Kill(os.Getpid(), unix.SIGTSTP)
			}
		}
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return status, err
		case child == pid && (status.Exited() || status.Signaled()):
			return status, nil
		}
	}
}
