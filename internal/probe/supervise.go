package probe

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxOutput caps each of a probe's streams. A real report is under 1 KiB.
const maxOutput = 256 << 10

var errFlood = errors.New("too much output")

// A Job is a built probe and the way to start it.
type Job struct {
	Result           // holds the target, back end and runner
	Command []string // the runner, if any, and the program
	Env     []string
	Dir     string // where it runs, if not in the current folder
	Timeout time.Duration
	InC     bool // the program is the probe in C, which measures no costs
}

// running is read-locked by each probe that is running, so that a probe can have
// the machine to itself by taking the write lock.
var running sync.RWMutex

// Supervise runs the probe and returns its verdict. If the probe runs out of
// room, it is run again alone, because other probes may have taken that room.
func (j Job) Supervise(ctx context.Context) Result {
	running.RLock()
	r := j.supervise(ctx)
	running.RUnlock()
	if r.Verdict == Blocked && r.Errno == "ENOSPC" {
		running.Lock()
		defer running.Unlock()
		r = j.supervise(ctx)
	}
	return r
}

func (j Job) supervise(ctx context.Context) Result { return j.judge(j.runAndClean(ctx)) }

// runAndClean runs the probe and, whatever happens to it, clears up after it.
func (j Job) runAndClean(ctx context.Context) (report, outcome) {
	name := strings.ToLower(rand.Text()[:12])
	args := []string{"run", name, j.Timeout.String()}
	if j.InC {
		args = []string{strconv.Itoa(int(j.Timeout.Seconds()) + 1)}
	}
	ran := j.run(ctx, j.Timeout, args...)
	report := parseReport(ran.stdout)
	// A runner that was cut short may have held back the probe's first line.
	if report["clean"] == "" && (report.started() || ran.cutShort != nil) {
		ctx, limit := context.WithoutCancel(ctx), min(max(j.Timeout, time.Second), 5*time.Second)
		if parseReport(j.run(ctx, limit, "clean", name).stdout)["clean"] == "" && report.started() && !j.InC {
			j.run(ctx, limit, "sweep", name)
		}
	}
	return report, ran
}

// An outcome is how one run of the program ended.
type outcome struct {
	stdout, stderr string
	err            error
	cutShort       error // why the supervisor ended it, if it did
}

func (j Job) run(ctx context.Context, limit time.Duration, args ...string) outcome {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	cmd := exec.CommandContext(ctx, j.Command[0], slices.Concat(j.Command[1:], args)...)
	cmd.Dir = j.Dir
	cmd.Env = append(cmd.Environ(), j.Env...)
	stdout, stderr := &cappedBuffer{stop: stop}, &cappedBuffer{stop: stop}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	OwnGroup(cmd)
	if err := cmd.Start(); err != nil {
		return outcome{err: err}
	}
	err := cmd.Wait()
	_ = killGroup(cmd) // The group has usually ended already.
	return outcome{stdout.buf.String(), stderr.buf.String(), err, context.Cause(ctx)}
}

type cappedBuffer struct {
	buf  bytes.Buffer
	stop context.CancelCauseFunc
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.buf.Len()+len(p) > maxOutput {
		b.stop(errFlood)
		return 0, errFlood
	}
	return b.buf.Write(p)
}
