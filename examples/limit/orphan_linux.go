package main

import (
	"os/exec"
	"runtime"
	"syscall"
)

// endWithThisProcess has the kernel kill the command if limit is killed.
// Otherwise the command would run on without a permit.
func endWithThisProcess(cmd *exec.Cmd) {
	runtime.LockOSThread() // The kernel watches the thread that started the command.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
