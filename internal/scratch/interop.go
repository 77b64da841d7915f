package scratch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
)

// CheckInterop tries the direct route against the C library of p's compiler.
// A check that fails gives a result, not an error.
func CheckInterop(ctx context.Context, p port.Port, opts ProbeOptions) (probe.Interop, error) {
	job, hasRunner := opts.Job(p)
	if !hasRunner {
		job.Remedy = "name a runner with --exec"
		return probe.Interop{Result: job.Result}, nil
	}
	module, err := Open(p)
	if err != nil {
		return probe.Interop{Result: buildFailure(job.Result, err)}, nil
	}
	defer module.Close()
	module.withCurrentCC(ctx, func() { err = module.buildInterop(ctx) })
	if err != nil {
		return probe.Interop{Result: buildFailure(job.Result, err)}, ctx.Err()
	}
	job.Env = probe.RunnerEnv(job.Command, module.CC())
	job.Command = slices.Concat(job.Command, []string{module.binary(interopProgram)})
	return job.SuperviseInterop(ctx), ctx.Err()
}

const interopProgram = "probe-interop"

func (m *Module) buildInterop(ctx context.Context) error {
	if !m.MayHaveCC() {
		return fmt.Errorf("%w: neither %s nor CC is set", ErrNoCompiler, m.CCEnv())
	}
	t := tree{}
	main := m.addMain(t, interopProgram, port.Codef("func main() { %s.Main(os.Args[1:]) }\n", programPackage("interop")))
	build := func(mode cgoMode) error {
		return m.withTree(ctx, t, func() error { return m.goBuild(ctx, mode, main) })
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
