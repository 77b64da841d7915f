// Package procgroup ends a command together with all that it started.
// Kits carry it, so it imports only the standard library.
package procgroup

import (
	"os/exec"
	"time"
)

// Own gives cmd, which must have a context, a process group of its own where
// the system has them. The whole group is killed when the context is done.
func Own(cmd *exec.Cmd) {
	setGroup(cmd)
	cmd.Cancel = func() error { return Kill(cmd) }
	// A daemon that the command starts, such as wineserver, keeps its pipes open.
	cmd.WaitDelay = 500 * time.Millisecond
}
