//go:build unix && !(darwin || dragonfly || freebsd || linux || netbsd || openbsd)

package main

// watchProcess returns a function that waits for a process, which need not be a child, to end.
func watchProcess(pid int) (awaitExit func()) { return func() { pollProcess(pid) } }
