//go:build !unix && !windows

package main

import (
	"errors"
	"os/exec"
)

// These systems have no pools.

const longestVariable = 0

func findProgram(name string) (string, error) { return exec.LookPath(name) }

func runProgram(options, string) (int, error) { return statusError, errors.ErrUnsupported }
