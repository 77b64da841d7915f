// Package detect finds out which process-shared semaphores work on a Go port,
// by building and running a probe for each.
//
// A probe is built from the same source that "semaconf generate" emits. It
// passes only if a blocked process is woken by another that it exec'd, so a
// function that links but fails, or succeeds but shares nothing, is caught.
// Each probe has a process of its own and leaves nothing behind. Builds are
// cached by the go command; verdicts are never cached.
//
// The go command must be on PATH. Back ends that need cgo use the C compiler in
// CC_FOR_$GOOS_$GOARCH or CC, or on the host the go command's default.
package detect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/runner"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/text"
)

// Options adjusts Probe. The zero value suits most uses.
type Options struct {
	// Exec is a command to run each probe with, as for "go run -exec".
	// By default a probe runs natively if it can, and otherwise through
	// go_$GOOS_$GOARCH_exec, qemu-user or wine, if one is on PATH.
	Exec []string

	// Emulated marks the results as emulated.
	// qemu-user, wine, gVisor and Rosetta are detected without it.
	Emulated bool

	// Timeout limits each probe's run, not its build.
	// Zero means 10 seconds, or 60 through a runner.
	Timeout time.Duration
}

// Probe returns a Result for each back end that can be built for target, which
// is GOOS/GOARCH or "host". A port with none has one Result, of kind "none".
//
// A probe that fails is a Result, not an error. Probe returns an error only
// for a bad argument, or if ctx is done.
func Probe(ctx context.Context, target string, opts Options) ([]Result, error) {
	p, ok := port.Parse(target)
	if target == "host" {
		p = port.Host()
	} else if !ok || !p.IsKnown() && len(opts.Exec) == 0 { // a runner vouches for a port that is new to Go
		return nil, fmt.Errorf("detect: target %q is not a GOOS/GOARCH pair that Go knows", target)
	}
	if opts.Timeout < 0 {
		return nil, fmt.Errorf("detect: timeout %v is negative", opts.Timeout)
	}
	results := probe(ctx, p, opts)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return results, nil
}

func probe(ctx context.Context, p port.Port, opts Options) []Result {
	base := Result{Target: p.String(), Verdict: Skipped, Step: "start"}
	if len(p.Backends()) == 0 {
		base.Kind, base.Detail = port.None, "no back end can be built for this port"
		base.Remedy = "nothing: the generated package compiles there and returns errors.ErrUnsupported"
		return []Result{base}
	}
	command := opts.Exec
	if len(command) == 0 {
		var err error
		if command, err = runner.Find(p); err != nil {
			base.Errno, base.Detail = "ENOEXEC", err.Error()
			base.Remedy = "name a runner with --exec, or take `semaconf kit` to such a machine"
			return forEachBackend(p, base)
		}
	}
	base.Runner, base.Emulated = Native, opts.Emulated
	timeout := cmp.Or(opts.Timeout, 10*time.Second)
	if len(command) > 0 {
		if base.Runner = name(filepath.Base(command[0])); base.Runner == Native {
			base.Runner += "-runner"
		}
		base.Emulated = base.Emulated || runner.IsEmulator(base.Runner)
		timeout = cmp.Or(opts.Timeout, time.Minute)
	}

	module, err := scratch.Open(p)
	if err != nil {
		return forEachBackend(p, buildFailure(base, module, err))
	}
	defer module.Close()
	results := forEachBackend(p, base)
	programs := module.Programs(ctx, source.Probe)
	env := runner.Env(command, module.CC())
	var wg sync.WaitGroup
	for i, program := range programs {
		if results[i].Link = program.Link; program.Err != nil {
			results[i] = buildFailure(results[i], module, program.Err)
			continue
		}
		j := job{Result: results[i], command: append(slices.Clone(command), program.Path), env: env, timeout: timeout}
		wg.Go(func() { results[i] = j.superviseInCompany(ctx) })
	}
	wg.Wait()
	return results
}

func forEachBackend(p port.Port, r Result) (results []Result) {
	for _, b := range p.Backends() {
		r.Kind, r.Via = b.Kind, b.Via
		results = append(results, r)
	}
	return results
}

// company is read-held by each running probe.
var company sync.RWMutex

// superviseInCompany runs a probe beside others, and again alone if it ran
// out of room, which they may have been taking.
func (j job) superviseInCompany(ctx context.Context) Result {
	company.RLock()
	r := j.supervise(ctx)
	company.RUnlock()
	if r.Verdict == Blocked && r.Errno == "ENOSPC" {
		company.Lock()
		defer company.Unlock()
		r = j.supervise(ctx)
	}
	return r
}

func buildFailure(r Result, module *scratch.Module, err error) Result {
	r.Step, r.Detail = "build", text.Clip(withoutPackageLines(err.Error()), 500)
	switch {
	case errors.Is(err, scratch.ErrNoSymbol):
		r.Verdict, r.Step, r.Errno = Unsupported, "link", "ENOSYS"
		r.Remedy = "use another kind here"
	case errors.Is(err, scratch.ErrNoCompiler):
		r.Remedy = "install a C compiler, or name one in " + module.CCEnv() + " or CC; no default needs one"
	default:
		r.Remedy = "check that the go command is on PATH and can build for " + r.Target
	}
	return r
}

// withoutPackageLines drops the go command's headings, which name scratch packages.
func withoutPackageLines(output string) string {
	var kept []string
	for line := range strings.Lines(output) {
		line, _, _ = strings.Cut(line, "# ")
		kept = append(kept, line)
	}
	return strings.Join(kept, " ")
}
