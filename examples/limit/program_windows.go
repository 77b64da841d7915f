package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"unsafe"

	"golang.org/x/sys/windows"
)

// longestVariable is a little below the most that cmd.exe and older releases can pass.
const longestVariable = 8000

func findProgram(name string) (string, error) { return exec.LookPath(name) }

// runProgram runs the program as a child, and returns its status.
func runProgram(o options, program string) (status int, err error) {
	pool, err := admit(context.Background(), o)
	if err != nil {
		return failureStatus(err), err
	}
	// However this process ends, the permits go back. Closing only makes that quicker.
	defer func() { _ = pool.Close() }()
	untie, err := tieDescendants()
	if err != nil {
		return statusError, fmt.Errorf("cannot make the command end with limit: %w", err)
	}
	defer untie()
	// The console sends Ctrl-C to the child too. This process must outlive it to keep the permits.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd := exec.Command(program, o.command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = cmd.Run()
	if cmd.ProcessState == nil {
		return startStatus(err), err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// tieDescendants puts this process in a job, which its descendants then join.
// Until untie is called, Windows ends them all if this process ends.
// None may leave the job, because Cygwin and MSYS take every child out of one that allows it.
func tieDescendants() (untie func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	setFlags := func(flags uint32) error {
		var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		limits.BasicLimitInformation.LimitFlags = flags
		_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
		return err
	}
	if err := setFlags(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err != nil {
		return nil, err
	}
	untie = func() { _ = setFlags(0) } // The same call has just worked.
	return untie, windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}
