package detect

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/procgroup"
)

// Kits carry result.go, report.go and the supervise files,
// so those import only what kits also carry.

// maxOutput caps each of a probe's streams. A real report is under 1 KiB.
const maxOutput = 256 << 10

var errFlood = errors.New("too much output")

// A job is a built probe and how to start it.
type job struct {
	Result           // the target, back end and runner
	command []string // the runner, if any, and the program
	env     []string
	timeout time.Duration
}

// supervise runs the probe and, whatever happens to it, clears up after it.
func (j job) supervise(ctx context.Context) Result {
	name := strings.ToLower(rand.Text()[:12])
	ran := j.run(ctx, j.timeout, "run", name, j.timeout.String())
	report := parseReport(ran.stdout)
	// A runner that was cut short may have held back the probe's first line.
	if report["clean"] == "" && (report.started() || ran.cutShort != nil) {
		ctx, limit := context.WithoutCancel(ctx), min(max(j.timeout, time.Second), 5*time.Second)
		if parseReport(j.run(ctx, limit, "clean", name).stdout)["clean"] == "" && report.started() {
			j.run(ctx, limit, "sweep", name)
		}
	}
	return j.judge(report, ran)
}

// An outcome is how one run of the program ended.
type outcome struct {
	stdout, stderr string
	err            error
	cutShort       error // why the supervisor ended it, if it did
}

func (j job) run(ctx context.Context, limit time.Duration, args ...string) outcome {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	cmd := exec.CommandContext(ctx, j.command[0], slices.Concat(j.command[1:], args)...)
	cmd.Env = append(cmd.Environ(), j.env...)
	stdout, stderr := &cappedBuffer{stop: stop}, &cappedBuffer{stop: stop}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	procgroup.Own(cmd)
	if err := cmd.Start(); err != nil {
		return outcome{err: err}
	}
	err := cmd.Wait()
	_ = procgroup.Kill(cmd) // usually nothing is left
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
