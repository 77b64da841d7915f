//go:build !linux

package main

import "os/exec"

// endWithThisProcess does nothing here, so if limit is killed, the command runs on without a permit.
func endWithThisProcess(*exec.Cmd) {}
