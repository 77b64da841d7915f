package probe

import (
	"context"
	"os/exec"
	"os/signal"
	"slices"
	"time"
)

// OwnGroup gives cmd, which must have a context, a process group of its own where
// the system has them. The whole group is killed when the context is done.
func OwnGroup(cmd *exec.Cmd) {
	setGroup(cmd)
	cmd.Cancel = func() error { return killGroup(cmd) }
	// A daemon that the command starts, such as wineserver, keeps the command's pipes
	// open, so Wait must not wait for them to close.
	cmd.WaitDelay = 500 * time.Millisecond
}

// StopContext is done when the program is asked to end. A command in its own
// process group does not get the terminal's signals, so this program must
// catch them and end the command.
// A signal that is being ignored, as under nohup, stays ignored.
func StopContext() (context.Context, context.CancelFunc) {
	signals := slices.DeleteFunc(slices.Clone(stopSignals), signal.Ignored)
	if len(signals) == 0 { // To NotifyContext, an empty list means every signal.
		return context.WithCancel(context.Background())
	}
	return signal.NotifyContext(context.Background(), signals...)
}
