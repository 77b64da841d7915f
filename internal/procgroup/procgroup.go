// Package procgroup ends a command together with all that it started.
// Kits carry it, so it imports only the standard library.
package procgroup

import (
	"context"
	"os/exec"
	"os/signal"
	"slices"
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

// StopContext is done when the program is asked to end. Groups of their own do
// not get the terminal's signals, so their owner has to catch them and act.
// A signal that is being ignored, as under nohup, stays ignored.
func StopContext() (context.Context, context.CancelFunc) {
	signals := slices.DeleteFunc(slices.Clone(stopSignals), signal.Ignored)
	if len(signals) == 0 { // which would mean every signal
		return context.WithCancel(context.Background())
	}
	return signal.NotifyContext(context.Background(), signals...)
}
