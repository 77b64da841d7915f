package cbuild

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// Probe builds and runs the probe for each kind that C programs can use on p.
// A probe that fails gives a result, not an error.
func (b Build) Probe(ctx context.Context, p port.Port, how probe.Run) ([]probe.Result, error) {
	job, hasRunner := how.Job(p)
	if !hasRunner && !p.IsKnown() && p.OS == port.Host().OS { // No emulator's name is known, but this kernel may run it.
		job, hasRunner = how.NativeJob(p), true
	}
	var results []probe.Result
	for _, backend := range slices.DeleteFunc(p.Backends(), func(b port.Backend) bool { return !b.IsForC() }) {
		r := job.Result
		r.Kind, r.Via = backend.Kind, backend.Via
		if hasRunner && b.CC == nil {
			r.Step, r.Detail, r.Remedy = "build", "there is no C compiler for "+p.String(), toolchain.For(p).Advice()
		}
		results = append(results, r)
	}
	if !hasRunner || b.CC == nil {
		return results, nil
	}
	w, err := b.newWorkplace()
	if err != nil {
		return nil, err
	}
	defer w.close()
	for _, name := range source.ProbeInC() {
		if err := os.WriteFile(w.path(name), source.C(name), 0o600); err != nil {
			return nil, err
		}
	}
	job.InC, job.Dir, job.Env = true, w.current, probe.RunnerEnv(job.Command, slices.Concat(b.CC, b.flags))
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() {
			program := w.path(p.Exe("probe-" + results[i].Kind))
			if b.buildProbe(ctx, w, program, &results[i]) {
				j := job
				j.Result, j.Command = results[i], slices.Concat(job.Command, []string{program})
				results[i] = j.Supervise(ctx)
			}
		})
	}
	wg.Wait()
	return results, ctx.Err()
}

// buildProbe builds the probe for r's kind, and reports whether it could. If not, r says why.
func (b Build) buildProbe(ctx context.Context, w workplace, program string, r *probe.Result) bool {
	link := func(b Build, more ...string) (flags []string, err error) {
		// Warnings are off, as the caller's are about its own sources. Optimising would double the time.
		options := []string{"-w", "-O0", "-o", program, w.path("probe.c")}
		for _, kind := range port.Kinds {
			options = append(options, "-U"+cformat.Macro(kind))
		}
		options = append(options, "-D"+cformat.Macro(r.Kind)+"=1")
		return toolchain.FindLinkFlags(func(flags []string) error {
			_, err := w.run(ctx, slices.Concat(b.CC, b.flags, options, more, b.libs, flags))
			return err
		})
	}
	var err error
	if r.Link, err = link(b); err == nil {
		return true
	}
	r.Step, r.Detail, r.Remedy = "build", text.Clip(err.Error(), 500), fmt.Sprintf("the probe was built by %s; mend that, and probe again", b)
	if errors.Is(err, toolchain.ErrNoSymbol) {
		// The C library lacks a function only if it is missing without the flags too.
		if _, err := link(Build{CC: b.CC}); errors.Is(err, toolchain.ErrNoSymbol) {
			r.Verdict, r.Step, r.Errno, r.Remedy = probe.Unsupported, "link", "ENOSYS", "use another kind here"
		} else {
			r.Detail = "the flags leave one of its functions undefined"
		}
	} else if _, err := link(b, "-DSEMACONF_LINK"); err != nil && b.buildsAtAll(ctx, w, program) {
		r.Verdict, r.Step, r.Errno, r.Remedy = probe.Unsupported, "link", "ENOSYS", "use another kind here"
	}
	return false
}

// buildsAtAll reports whether b can build a program that uses no semaphore.
func (b Build) buildsAtAll(ctx context.Context, w workplace, program string) bool {
	err := os.WriteFile(program+".c", []byte("#include <stdio.h>\nint main(void) { return puts(\"\") < 0; }\n"), 0o600)
	if err == nil {
		_, err = w.run(ctx, slices.Concat(b.CC, b.flags, []string{"-w", "-o", program, program + ".c"}, b.libs))
	}
	return err == nil
}
