//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// longestVariable sets no limit, because exec says when one is too long.
const longestVariable = math.MaxInt

// findProgram searches as env does. LookPath alone would refuse the current folder,
// have no default for PATH, and call a file that may not be run missing.
func findProgram(name string) (string, error) {
	if strings.Contains(name, "/") {
		return exec.LookPath(name)
	}
	path, isSet := os.LookupEnv("PATH")
	if !isSet {
		path = "/bin:/usr/bin"
	}
	var failure error = &exec.Error{Name: name, Err: exec.ErrNotFound}
	for dir := range strings.SplitSeq(path, ":") {
		program, err := exec.LookPath(cmp.Or(dir, ".") + "/" + name)
		if err == nil {
			return program, nil
		}
		if errors.Is(err, fs.ErrPermission) {
			failure = err
		}
	}
	return "", failure
}

// runProgram puts the program in this process's place, once a keeper has its permits.
// It returns only if that fails.
func runProgram(o options, program string) (status int, err error) {
	keeper, err := startKeeper()
	if err != nil {
		return statusError, fmt.Errorf("cannot start the keeper: %w", err)
	}
	var m message
	for messages := json.NewDecoder(keeper); m.Indexes == nil; {
		m = message{}
		switch err := messages.Decode(&m); {
		case err != nil:
			return statusError, fmt.Errorf("the keeper has gone: %w", err)
		case m.Status != 0:
			return m.Status, errors.New(m.Text)
		case m.Text != "":
			log.Print(m.Text)
		case m.Ask:
			_, _ = syscall.Write(keeper.fd, []byte{0}) // If the keeper has gone, reading says so.
		}
	}
	if err := errors.Join(exportIndexes(m.Indexes), keeper.passOn(!o.closes)); err != nil {
		return statusError, err
	}
	err = execAsEnv(program, o.command)
	if errors.Is(err, syscall.E2BIG) && os.Unsetenv(indexesName) == nil {
		err = execAsEnv(program, o.command)
	}
	return startStatus(err), &os.PathError{Op: "exec", Path: program, Err: err}
}

func execAsEnv(program string, argv []string) error {
	err := syscall.Exec(program, argv, os.Environ())
	if errors.Is(err, syscall.ENOEXEC) { // A file with no #! line is a shell script.
		err = syscall.Exec("/bin/sh", append([]string{"/bin/sh", program}, argv[1:]...), os.Environ())
	}
	return err
}

// A link is limit's end of the socket to its keeper.
type link struct {
	fd       int
	received []int // the pool's descriptors
}

func startKeeper() (*link, error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	theirs := os.NewFile(uintptr(ends[1]), "socket")
	return &link{fd: ends[0]}, errors.Join(startRole("go-between", os.Getpid(), theirs).Run(), theirs.Close())
}

// Read also collects any descriptors that come with the bytes.
func (l *link) Read(p []byte) (int, error) {
	control := make([]byte, syscall.CmsgSpace(64))
	n, controlSize, _, _, err := syscall.Recvmsg(l.fd, p, control, 0)
	switch {
	case errors.Is(err, syscall.EINTR):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	messages, err := syscall.ParseSocketControlMessage(control[:controlSize])
	for _, m := range messages {
		fds, _ := syscall.ParseUnixRights(&m) // The keeper sends nothing else.
		l.received = append(l.received, fds...)
	}
	return n, err
}

// passOn settles whether the command inherits the socket and the pool's descriptors.
// If so they are 10 or above, since shell scripts close and write to the lower ones.
func (l *link) passOn(inherits bool) error {
	for _, fd := range append(l.received, l.fd) {
		syscall.CloseOnExec(fd)
		if !inherits {
			continue
		}
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD, 10); err != nil {
			return fmt.Errorf("cannot pass the permits on: %w", err)
		}
	}
	return nil
}
