//go:build unix && !freebsd && !linux

package main

import "syscall"

// endWithParent asks for nothing, because these systems have no such request.
func endWithParent() *syscall.SysProcAttr { return nil }
