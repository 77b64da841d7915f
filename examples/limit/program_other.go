//go:build !unix

package main

import (
	"os"
	"os/exec"
	"os/signal"

	sema "github.com/semaconf/semaconf/generated"
)

func findProgram(name string) (string, error) { return exec.LookPath(name) }

// runProgram runs the program as a child, because a process cannot be replaced here.
func runProgram(_ *sema.Pool, program string, argv []string) (status int, err error) {
	// The console sends Ctrl-C to the child too. This process must outlive it to keep the permits.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd := exec.Command(program, argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = cmd.Run()
	if cmd.ProcessState == nil {
		return startStatus(err), err
	}
	return cmd.ProcessState.ExitCode(), nil
}
