package scratch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// ProbeOptions adjusts Probe. Package detect documents the fields.
type ProbeOptions struct {
	probe.Run
	Permits bool
	Only    []port.Backend // the back ends to probe, if not all of the port's

	// Linked has the commands that start the probes which need not be built.
	Linked map[port.Backend][]string
}

// CanTry reports whether p is worth giving to the go command. A runner vouches
// for a port that was not one of Go's when semaconf was built.
func (o ProbeOptions) CanTry(p port.Port) bool {
	if p.IsKnown() || len(o.Exec) > 0 {
		return true
	}
	_, err := probe.FindRunner(p)
	return err == nil
}

func (o ProbeOptions) backends(p port.Port) []port.Backend {
	if o.Only != nil {
		return o.Only
	}
	return p.Backends()
}

// Probe builds and runs a probe for each of the port's back ends.
// A probe that fails gives a result, not an error. If the go command does not
// work, Probe returns ErrNoGo as well as the results.
func Probe(ctx context.Context, p port.Port, opts ProbeOptions) ([]probe.Result, error) {
	switch {
	case !opts.CanTry(p):
		return nil, fmt.Errorf("%s is new to Go; to probe it, name a runner with --exec, or put go_%s_%s_exec on PATH", p, p.OS, p.Arch)
	case opts.Timeout < 0:
		return nil, fmt.Errorf("timeout %v is negative", opts.Timeout)
	}
	results, err := probeBackends(ctx, p, opts)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return results, err
}

func probeBackends(ctx context.Context, p port.Port, opts ProbeOptions) (results []probe.Result, noGo error) {
	if len(p.Backends()) == 0 {
		base := probe.NotStarted(p)
		base.Kind, base.Detail = port.None, "no back end can be built for this port"
		base.Remedy = "nothing: the generated package compiles there and returns errors.ErrUnsupported"
		return []probe.Result{base}, nil
	}
	job, hasRunner := opts.Job(p)
	base := job.Result
	if !hasRunner {
		return forEachBackend(p, opts, base), nil
	}
	results = forEachBackend(p, opts, base)
	var wg sync.WaitGroup
	start := func(r *probe.Result, command, env []string) {
		j := probe.Job{Result: *r, Command: slices.Concat(job.Command, command), Env: env, Timeout: job.Timeout}
		wg.Go(func() { *r = j.Supervise(ctx) })
	}
	var unbuilt []*probe.Result
	for i, r := range results {
		if command := opts.Linked[r.Backend()]; command != nil {
			start(&results[i], command, nil)
		} else {
			unbuilt = append(unbuilt, &results[i])
		}
	}
	if len(unbuilt) > 0 {
		module, err := Open(p)
		if err == nil {
			defer module.Close()
			module.Permits = opts.Permits
			noGo = module.buildProbes(ctx, unbuilt, job.Command, start)
		} else {
			for _, r := range unbuilt {
				*r = buildFailure(*r, err)
			}
		}
	}
	wg.Wait()
	return results, noGo
}

// buildProbes builds a probe for each of the results. It starts each one that builds, and fills in the others.
func (m *Module) buildProbes(ctx context.Context, results []*probe.Result, runner []string, start func(r *probe.Result, command, env []string)) (noGo error) {
	m.Backends = nil
	for _, r := range results {
		m.Backends = append(m.Backends, r.Backend())
	}
	programs := m.Programs(ctx, ProbeProgram)
	var cc []string
	if slices.ContainsFunc(m.Backends, m.needsCC) {
		cc = m.CC()
	}
	env := probe.RunnerEnv(runner, cc)
	for i, program := range programs {
		if results[i].Link = program.Link; program.Err == nil {
			start(results[i], program.Command, env)
			continue
		}
		*results[i] = buildFailure(*results[i], program.Err)
		if errors.Is(program.Err, ErrNoGo) {
			noGo = program.Err
		}
	}
	return noGo
}

func forEachBackend(p port.Port, opts ProbeOptions, r probe.Result) (results []probe.Result) {
	for _, b := range opts.backends(p) {
		r.Kind, r.Via, r.Digest = b.Kind, b.Via, source.Digest(p, b, opts.Permits)
		results = append(results, r)
	}
	return results
}

func buildFailure(r probe.Result, err error) probe.Result {
	r.Step, r.Detail = "build", text.Clip(goNoise.ReplaceAllString(err.Error(), ""), 500)
	switch {
	case errors.Is(err, toolchain.ErrNoSymbol):
		r.Verdict, r.Step, r.Errno = probe.Unsupported, "link", "ENOSYS"
		r.Remedy = "use another kind here"
	case errors.Is(err, ErrNoGo):
		r.Remedy = "see that `go build` works here; or use `semaconf kit` from a machine that has it"
	case errors.Is(err, ErrNoCompiler):
		p, _ := port.Parse(r.Target)
		r.Remedy = "no default needs this back end; " + toolchain.For(p).Advice()
	default:
		r.Remedy = "check that the go command is on PATH and can build for " + r.Target
	}
	return r
}

// goNoise matches the go command's headings, which name scratch packages, and the
// C linker's whole command line, which it prints before that linker's own words.
var goNoise = regexp.MustCompile(`# .*|\S*link(\.exe)?: running .* failed: .*\n.*`)
