//go:build !unix

package procgroup

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
)

var stopSignals = []os.Signal{os.Interrupt}

func setGroup(*exec.Cmd) {}

// Kill kills a started command. A probe's peer ends when its input does.
func Kill(cmd *exec.Cmd) error { return cmd.Process.Kill() }

// Cause names the errno behind an error from running a command.
func Cause(err error) string {
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return "ENOENT"
	case errors.Is(err, fs.ErrPermission):
		return "EACCES"
	}
	return ""
}
