//go:build unix

package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	sema "github.com/semaconf/semaconf/generated"
)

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

// runProgram puts the program in this process's place. It returns only if that fails.
func runProgram(pool *sema.Pool, program string, argv []string) (status int, err error) {
	err = pool.Exec(program, argv, os.Environ())
	if errors.Is(err, syscall.ENOEXEC) { // A file with no #! line is a shell script.
		err = pool.Exec("/bin/sh", append([]string{"/bin/sh", program}, argv[1:]...), os.Environ())
	}
	return startStatus(err), err
}
