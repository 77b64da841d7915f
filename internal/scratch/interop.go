package scratch

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
)

const interopDir = "templates/internal/interop"

// interopTags pick the direct route. It is the same beside every back end, and
// every port that has it has the futex one.
var interopTags = append(port.Backend{Kind: port.Unnamed, Via: "futex"}.Tags(), "cgo", "sema_interop")

// HasInteropCheck reports whether p has the direct route to glibc's semaphores.
func HasInteropCheck(p port.Port) bool {
	return slices.ContainsFunc(Sources(interopDir), func(f Source) bool { return f.Matches(p, interopTags...) })
}

// CheckInterop tries the direct route against the C library of p's compiler.
// A check that fails gives a result, not an error.
func CheckInterop(ctx context.Context, p port.Port, opts ProbeOptions) (probe.Interop, error) {
	job, hasRunner := jobFor(p, opts)
	if !hasRunner {
		job.Remedy = "name a runner with --exec"
		return probe.Interop{Result: job.Result}, nil
	}
	module, err := Open(p)
	if err != nil {
		return probe.Interop{Result: buildFailure(job.Result, module, err)}, nil
	}
	defer module.Close()
	module.withCurrentCC(ctx, func() { err = module.buildInterop(ctx) })
	if err != nil {
		return probe.Interop{Result: buildFailure(job.Result, module, err)}, ctx.Err()
	}
	job.Env = probe.RunnerEnv(job.Command, module.CC())
	job.Command = slices.Concat(job.Command, []string{module.binary(interopProgram)})
	return job.SuperviseInterop(ctx), ctx.Err()
}

const (
	interopProgram  = "probe-interop"
	interopMainText = `package main

import (
	"os"

	%q
)

func main() { interop.Main(os.Args[1:]) }
`
)

func (m *Module) buildInterop(ctx context.Context) error {
	if !m.MayHaveCC() {
		return fmt.Errorf("%w: neither %s nor CC is set", ErrNoCompiler, m.CCEnv())
	}
	const root = "direct"
	t := tree{
		interopProgram + "/main.go":    fmt.Appendf(nil, interopMainText, path.Join(ModulePath, root, "interop")),
		root + "/interop/toolchain.go": fmt.Appendf(nil, "package interop\n\nvar toolchain = %q\n", m.ccDigest),
	}
	m.addPackage(t, root, SemaDir, interopTags)
	m.addPackage(t, root, interopDir, interopTags)
	build := func(mode cgoMode) error {
		return m.withTree(ctx, t, func() error { return m.goBuild(ctx, mode, "./"+interopProgram) })
	}
	if build(cgoPlain) == nil {
		return nil
	}
	mode, err := m.checkCC(ctx)
	if err != nil {
		return cmp.Or(m.checkGo(ctx), err)
	}
	return build(mode)
}
