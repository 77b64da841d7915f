package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

// Whether a futex wakes another process can depend on the file system, and on a sandbox.
// No limit shows that, so doctor runs the futex's own probe in the folder that it is asked about.

var futex = port.Backend{Kind: port.Unnamed, Via: "futex"}

// WakeTrial returns a function for Request.TryWake. The probes are the commands that start each back end's.
func WakeTrial(ctx context.Context, probes func() (map[port.Backend][]string, error)) func(dir string) probe.Result {
	return func(dir string) probe.Result {
		commands, err := probes()
		if err != nil {
			return probe.Result{Verdict: probe.Skipped, Detail: err.Error()}
		}
		if commands[futex] == nil {
			return probe.Result{Verdict: probe.Skipped, Detail: "the futex's probe was not built"}
		}
		return probe.Job{
			Result:  probe.Result{Target: port.Host().String(), Kind: futex.Kind, Via: futex.Via, Runner: probe.Native},
			Command: commands[futex], Env: []string{"TMPDIR=" + dir}, Timeout: 20 * time.Second,
		}.Supervise(ctx)
	}
}

// usesFutex goes by the kind, because the futex is the unnamed kind's first route wherever there is one.
func (m machine) usesFutex(kind string) bool { return slices.Contains(m.port.Routes(kind), futex) }

// judgeWake returns the limit that a failed trial sets, and what to tell the user.
func judgeWake(dir string, r probe.Result) (failed []resource, warnings []string) {
	switch {
	case r.Verdict == probe.Works:
		return nil, nil
	case !r.Verdict.Conclusive():
		return nil, []string{fmt.Sprintf("A wake-up could not be tried in %s: %s", dir, text.Clip(r.Detail, 400))}
	}
	return []resource{lostWake(dir)}, []string{fmt.Sprintf("The futex does not work on a file in %s: %s. "+
		"Keep the set in another folder, such as /dev/shm, and try that with --dir. "+
		"Or avoid the futex: put `prefer: [sysv]` in platforms.yaml, and generate again.", dir, r.Detail)}
}

// A lostWake is a folder on whose files the futex does not work.
type lostWake string

func (dir lostWake) limits(int64) []Limit {
	return []Limit{{Name: "a working futex in " + string(dir), Needed: 1}}
}

func (lostWake) remedy(int64) []string { return nil }
