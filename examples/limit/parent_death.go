//go:build freebsd || linux

package main

import "syscall"

// endWithParent asks the system to kill a child when the thread that started it ends.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
