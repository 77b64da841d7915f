package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"unsafe"

	"golang.org/x/sys/windows"
)

// longestVariable is a little below the most that cmd.exe and older releases can pass.
const longestVariable = 8000

func findProgram(name string) (string, error) { return exec.LookPath(name) }

// playHiddenRole has nothing to do, because this process holds the permits itself.
func playHiddenRole() {}

// runProgram runs the program as a child, because a process cannot be replaced here.
func runProgram(o options, program string) (status int, err error) {
	pool, err := open(context.Background(), o, log.Printf)
	if err != nil {
		return failureStatus(err), err
	}
	// However this process ends, the permits go back. Closing only makes that quicker.
	defer func() { _ = pool.Close() }()
	permit, err := acquire(context.Background(), pool, o)
	if err != nil {
		return failureStatus(err), err
	}
	if err := exportIndexes(permit.Indexes()); err != nil {
		return statusError, err
	}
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
func tieDescendants() (untie func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	setFlags := func(flags uint32) error {
		var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		limits.BasicLimitInformation.LimitFlags = flags | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
		_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
		return err
	}
	if err := setFlags(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err != nil {
		return nil, err
	}
	untie = func() { _ = setFlags(0) } // The same call has just worked.
	return untie, windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}
