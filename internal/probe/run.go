package probe

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/semaconf/semaconf/internal/port"
)

// A Run says how probes are to be run. Package detect documents the fields.
type Run struct {
	Exec     []string
	Emulated bool
	Timeout  time.Duration
}

// NotStarted returns the result of a probe that has not begun.
func NotStarted(p port.Port) Result {
	return Result{Target: p.String(), Verdict: Skipped, Step: "start"}
}

// NativeJob returns a job for p that has no runner, and so far no command.
func (r Run) NativeJob(p port.Port) Job {
	j := Job{Result: NotStarted(p), Timeout: cmp.Or(r.Timeout, 10*time.Second)}
	j.Runner, j.Emulated = Native, r.Emulated
	return j
}

// Job returns a job for p whose command is so far only the runner.
// If there is no runner, the job's result says so.
func (r Run) Job(p port.Port) (j Job, hasRunner bool) {
	j = r.NativeJob(p)
	if j.Command = r.Exec; len(j.Command) == 0 {
		var err error
		if j.Command, err = FindRunner(p); err != nil {
			j.Result = NotStarted(p)
			j.Errno, j.Detail = "ENOEXEC", err.Error()
			j.Remedy = "name a runner with --exec, or take `semaconf kit` to such a machine"
			return j, false
		}
	}
	if len(j.Command) > 0 {
		if j.Runner = PlainName(filepath.Base(j.Command[0])); j.Runner == Native {
			j.Runner += "-runner"
		}
		j.Emulated = j.Emulated || IsEmulator(j.Runner)
		j.Timeout = cmp.Or(r.Timeout, time.Minute)
	}
	return j, true
}
