//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The keeper holds the permits, so nothing that the command does with its descriptors can
// free them, and someone is left to wake the next waiter. It must not be the command's
// child, which the command might wait for. So limit starts a go-between, which starts
// the keeper and ends. Both are this program, with the same arguments.
//
// Limit and the keeper talk over a socket, which the command then inherits. When the last
// descendant has closed that, the keeper reads the end of the file.

// roleName is the variable that gives a process its role, and limit's process ID.
const roleName = "LIMIT_ROLE"

// A message goes from the keeper to limit.
type message struct {
	Text    string // is to be printed
	Status  int    // is to be exited with, if it is not 0
	Ask     bool   // asks whether limit is running; any byte says that it is
	Indexes []int  // grants the permits; their descriptors are attached
}

// patience is how long the keeper holds permits for a limit that does not answer, as
// when it has been stopped. It then lets the next waiter have them.
const patience = 700 * time.Millisecond

// playHiddenRole does not return if this process is a go-between or a keeper.
func playHiddenRole() {
	var role string
	var pid int
	if _, err := fmt.Sscan(os.Getenv(roleName), &role, &pid); err != nil {
		return
	}
	if role == "keeper" {
		keep(os.Stdin, pid)
		os.Exit(0)
	}
	withholdDescriptors()
	if err := startRole("keeper", pid, os.Stdin).Start(); err != nil {
		_ = json.NewEncoder(os.Stdin).Encode(message{Text: "cannot start the keeper: " + err.Error(), Status: statusError})
	}
	os.Exit(0)
}

// withholdDescriptors keeps from the keeper the pipes and locks that limit inherited,
// because it may outlive the command's use of them.
func withholdDescriptors() {
	for fd := 3; fd < 256; fd++ {
		syscall.CloseOnExec(fd)
	}
	entries, _ := os.ReadDir("/dev/fd") // Not every system lists them all here, hence the loop above.
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

func startRole(role string, pid int, socket *os.File) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		self = os.Args[0]
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdin, cmd.Env = socket, append(os.Environ(), roleName+"="+role+" "+strconv.Itoa(pid))
	return cmd
}

// keep acquires the permits for the process pid, and holds them for as long as they are needed.
func keep(socket *os.File, pid int) {
	send := func(m message) { _ = json.NewEncoder(socket).Encode(m) } // If limit has gone, reading says so.
	awaitExit := watchProcess(pid)
	ctx, hungUp := context.WithCancel(context.Background())
	answers := make(chan struct{}, 1)
	go func() {
		defer hungUp()
		for {
			if _, err := io.ReadFull(socket, make([]byte, 1)); err != nil {
				return
			}
			select {
			case answers <- struct{}{}:
			default: // The command has written to a descriptor that is not its own.
			}
		}
	}()

	o, _ := parseOptions(os.Args[1:]) // Limit has checked them.
	pool, err := open(ctx, o, func(format string, args ...any) { send(message{Text: fmt.Sprintf(format, args...)}) })
	if err != nil {
		send(message{Text: err.Error(), Status: failureStatus(err)})
		return
	}
	defer func() { _ = pool.Close() }() // This wakes the next waiter.
	_ = os.Chdir("/")                   // The keeper must not keep a file system busy.
	for {
		permit, err := acquire(ctx, pool, o)
		if err != nil {
			send(message{Text: err.Error(), Status: failureStatus(err)})
			return
		}
		send(message{Ask: true})
		select {
		case <-ctx.Done():
			return
		case <-answers:
			// Until now the keeper has shared limit's keys and signals. The command's are its own.
			signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
			_, _ = unix.Setsid() // It fails only for the leader of a group.
			grant(socket, permit.Indexes(), pool.Descriptors())
			<-ctx.Done()
			awaitExit()
			return
		case <-time.After(patience):
			_ = permit.Release() // If the pool has gone, acquiring says so.
		}
		select {
		case <-ctx.Done():
			return
		case <-answers:
		}
	}
}

// grant sends the pool's descriptors too, so that the permits outlast a keeper that is killed.
func grant(socket *os.File, indexes []int, descriptors []uintptr) {
	var fds []int
	for _, fd := range descriptors {
		fds = append(fds, int(fd))
	}
	// Both fail only if limit has gone.
	_ = syscall.Sendmsg(int(socket.Fd()), []byte(" "), syscall.UnixRights(fds...), nil, 0)
	_ = json.NewEncoder(socket).Encode(message{Indexes: indexes})
}

// pollProcess waits for a process to end where the system cannot report that. It goes on until the process has been reaped.
func pollProcess(pid int) {
	for syscall.Kill(pid, 0) != syscall.ESRCH { //nolint:errorlint // It is a bare error number.
		time.Sleep(5 * time.Millisecond)
	}
}
