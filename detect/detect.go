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
	"time"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/scratch"
)

// Options adjusts Probe. The zero value suits most uses.
type Options struct {
	// Exec is a command to run each probe with, as for "go run -exec".
	// By default a probe runs natively if it can, and otherwise through
	// go_$GOOS_$GOARCH_exec, qemu-user or wine, if one is on PATH.
	Exec []string

	// Emulated says that an emulator runs the probes, which each result then records.
	// qemu-user, wine, gVisor and Rosetta are detected without it.
	Emulated bool

	// Timeout limits each probe's run, not its build.
	// Zero means 10 seconds, or 60 through a runner.
	Timeout time.Duration

	// Permits also tests the pools that "semaconf generate --permits" adds:
	// a permit must come back when its holder is killed.
	Permits bool
}

// Probe returns a Result for each back end that can be built for target, which
// is GOOS/GOARCH, a GNU triplet or "host". A port with none has one Result, of
// kind "none".
//
// A probe that fails is a Result, not an error. Probe returns an error only
// for a bad argument, or if ctx is done.
func Probe(ctx context.Context, target string, opts Options) ([]Result, error) {
	p, ok := port.Parse(target)
	if !ok {
		p, ok = port.FromTriplet(target)
	}
	if target == "host" {
		p = port.Host()
	} else if !ok {
		return nil, fmt.Errorf("detect: target %q is not a GOOS/GOARCH pair that Go knows", target)
	}
	found, err := scratch.Probe(ctx, p, scratch.ProbeOptions{Run: probe.Run{Exec: opts.Exec, Emulated: opts.Emulated, Timeout: opts.Timeout}, Permits: opts.Permits})
	if err != nil && !errors.Is(err, scratch.ErrNoGo) { // If Go cannot build, each result already says so.
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("detect: %w", err))
	}
	var results []Result
	for _, r := range found {
		results = append(results, Result{
			Target: r.Target, Kind: r.Kind, Via: r.Via, Verdict: Verdict(r.Verdict),
			Step: r.Step, Errno: r.Errno, Runner: r.Runner, Detail: r.Detail, Remedy: r.Remedy,
			Emulated: r.Emulated, Link: r.Link, Costs: (*Costs)(r.Costs), Digest: r.Digest,
		})
	}
	return results, nil
}
