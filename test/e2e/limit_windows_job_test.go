//go:build linux && matrix

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// leavesTheJob starts a child as Cygwin and MSYS do: outside the job, if that is allowed. It then kills its parent.
const leavesTheJob = `package main

import ("io"; "os"; "os/exec"; "syscall")

func start(flags uint32) error {
	child := exec.Command(os.Args[0], "copy")
	child.Stdin, child.Stdout, child.SysProcAttr = os.Stdin, os.Stdout, &syscall.SysProcAttr{CreationFlags: flags}
	return child.Start()
}

func main() {
	const breakAway = 0x01000000
	if len(os.Args) == 1 {
		if start(breakAway) != nil {
			if err := start(0); err != nil { panic(err) }
		}
		os.Stdout.WriteString("started\n")
		parent, err := os.FindProcess(os.Getppid())
		if err != nil { panic(err) }
		if err := parent.Kill(); err != nil { panic(err) }
	}
	io.Copy(os.Stdout, os.Stdin)
}
`

func TestCrossLimitLetsNoChildLeaveItsJob(t *testing.T) {
	p := newProject(t).with(testenv.Wine(t)...)
	testenv.Shell{T: t, Dir: testenv.Root()}.With("GOOS=windows", "GOARCH=amd64").Run("go", "build", "-o", filepath.Join(p.Dir, "limit.exe"), "./examples/limit")
	p.write("../main.go", leavesTheJob)
	p.with("GOOS=windows", "GOARCH=amd64").Run("go", "build", "-o", "command.exe", "..")
	command := startJob(t, p.Command("wine", "limit.exe", "pool", "--", `.\command.exe`))
	command.says("started")
	command.awaitSilence()
}
