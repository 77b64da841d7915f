//go:build !unix

package probe

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
)

var stopSignals = []os.Signal{os.Interrupt}

func setGroup(*exec.Cmd) {}

// killGroup kills a started command. A probe's peer ends when its input does.
func killGroup(cmd *exec.Cmd) error { return cmd.Process.Kill() }

// causeName names the errno behind an error from running a command.
func causeName(err error) string {
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return "ENOENT"
	case errors.Is(err, fs.ErrPermission):
		return "EACCES"
	}
	return ""
}
