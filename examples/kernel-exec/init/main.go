//go:build linux

// Init is the first process of kernel-exec's machine. It runs /program, marks
// each line of its output for the console, and stops the machine.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

func main() {
	if os.Getpid() != 1 {
		fmt.Fprintln(os.Stderr, "this program is only for kernel-exec to start")
		os.Exit(2)
	}
	status, err := run()
	if err != nil {
		fmt.Println("kernel-exec 2", err)
	}
	fmt.Println("kernel-exec status", status)
	time.Sleep(100 * time.Millisecond)                   // This lets the console drain.
	_ = syscall.Reboot(syscall.LINUX_REBOOT_CMD_RESTART) // If this fails, init's exit stops the machine anyway.
}

func run() (status int, err error) {
	for _, m := range [][2]string{{"proc", "/proc"}, {"devtmpfs", "/dev"}, {"tmpfs", "/dev/shm"}, {"tmpfs", "/tmp"}} {
		if err := errors.Join(os.MkdirAll(m[1], 0o755), syscall.Mount(m[0], m[1], m[0], 0, "")); err != nil {
			return 2, fmt.Errorf("mounting %s: %w", m[1], err)
		}
	}
	args, err := os.ReadFile("/args")
	if err != nil {
		return 2, err
	}
	words := strings.Split(strings.TrimSuffix(string(args), "\x00"), "\x00")
	cmd := exec.Command(words[0], words[1:]...)
	// From inside, an emulated machine looks like a real one, so probes must be told.
	cmd.Env = []string{"SEMACONF_EMULATOR=kernel-exec"}
	stdout, _ := cmd.StdoutPipe() // If there is no pipe to be had, Start fails too.
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		return 2, err
	}
	var copying sync.WaitGroup
	for i, stream := range []io.Reader{stdout, stderr} {
		copying.Go(func() {
			for in := bufio.NewReader(stream); ; {
				line, _ := in.ReadString('\n')
				if line == "" {
					return
				}
				fmt.Println("kernel-exec", 1+i, strings.TrimSuffix(line, "\n"))
			}
		})
	}
	copying.Wait()
	waitErr := cmd.Wait()
	if cmd.ProcessState.ExitCode() < 0 {
		return 2, waitErr
	}
	return cmd.ProcessState.ExitCode(), nil
}
