package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/semaconf/semaconf/internal/cbuild"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// A Program is a template program built with one back end.
type Program struct {
	Backend port.Backend
	Command []string
	Link    []string // the fewest flags with which it links
	Err     error    // why it could not be built
}

// ProbeProgram is the name of the probe among the template programs.
const ProbeProgram = "probe"

// The reasons for a failed build that callers tell apart.
var (
	ErrNoGo       = errors.New("semaconf cannot build its programs")
	ErrNoCompiler = errors.New("no working C compiler")
)

// Programs builds a template program, such as ProbeProgram, once for each of the
// module's back ends. One that fails never affects another.
func (m *Module) Programs(ctx context.Context, template string) (programs []Program) {
	m.withCurrentCC(ctx, func() { programs = m.buildEach(ctx, template) })
	return programs
}

func (m *Module) buildEach(ctx context.Context, template string) []Program {
	programs := make([]Program, len(m.Backends))
	var all []*Program
	for i, b := range m.Backends {
		if programs[i].Backend = b; m.needsCC(b) && !m.MayHaveCC() {
			programs[i].Err = fmt.Errorf("%w: neither %s nor CC is set", ErrNoCompiler, m.CCEnv())
		} else {
			all = append(all, &programs[i])
		}
	}
	// Starting the go command is most of a warm build, so try them all at once.
	if len(all) == 0 || m.build(ctx, template, cgoPlain, all...) == nil {
		return programs
	}
	mode, ccErr, goErr := cgoOff, error(nil), m.checkGo(ctx)
	for _, p := range all {
		if goErr != nil {
			p.Err = goErr
			continue
		}
		if !m.needsCC(p.Backend) {
			p.Err = m.build(ctx, template, cgoOff, p)
			continue
		}
		if mode == cgoOff {
			mode, ccErr = m.checkCC(ctx)
		}
		if p.Err = ccErr; ccErr == nil {
			p.Err = m.buildWithLinkFlags(ctx, template, mode, p)
		}
	}
	return programs
}

func (m *Module) needsCC(b port.Backend) bool { return m.Port.NeedsCgo(b) || m.Port.LinksOnlyWithCgo() }

// mainText starts the template for the back end that the first argument names.
const mainText = `func main() {
	%s.Main(map[string]%s.Build{
%s	}[os.Args[1]], os.Args[1:2], os.Args[2:])
}
`

// build builds the programs with one go command. Since linking is slow, it makes
// one executable for those that need a C compiler and one for those that do not.
func (m *Module) build(ctx context.Context, template string, mode cgoMode, programs ...*Program) error {
	var pure, withC []*Program
	for _, p := range programs {
		if m.needsCC(p.Backend) {
			withC = append(withC, p)
		} else {
			pure = append(pure, p)
		}
	}
	t := tree{}
	var packages []string
	if pure != nil {
		packages = append(packages, m.addPrograms(t, template, pure))
	}
	if withC != nil {
		packages = append(packages, m.addPrograms(t, template, withC))
	} else {
		mode = cgoOff
	}
	return m.withTree(ctx, t, func() error { return m.goBuild(ctx, mode, packages...) })
}

// addPrograms adds to t a main package that holds the programs, and returns its path.
func (m *Module) addPrograms(t tree, template string, programs []*Program) string {
	name := fmt.Sprintf("%s-%s-%d", template, m.selector(*programs[0]), len(programs))
	var entries port.Code
	var links []string
	for _, p := range programs {
		entries = port.Codef("%s\t\t%q: %s,\n", entries, m.selector(*p), m.buildCode(p.Backend))
		p.Command, links = []string{m.binary(name), m.selector(*p)}, append(links, p.Link...)
	}
	return m.addMain(t, name, port.Codef(mainText, programPackage(template), programPackage(""), entries), links...)
}

// selector names a program among all that the module may hold.
func (m *Module) selector(p Program) string {
	name := p.Backend.Kind + "-" + p.Backend.Via + strings.Join(p.Link, "")
	if m.Permits {
		name += "-permits"
	}
	return name
}

// buildCode returns the Go expression for a back end's program.Build.
func (m *Module) buildCode(b port.Backend) port.Code {
	futex := port.Codef("nil")
	if source.PoolsHaveFutex(m.Port, b) {
		futex = port.FutexCalls
	}
	return port.Codef("%s.Build{Kind: %q, Via: %q, Backend: %s, Permits: %t, PoolFutex: %s}",
		programPackage(""), b.Kind, b.Via, m.Port.Code(b), m.Permits, futex)
}

func (m *Module) binary(name string) string { return filepath.Join(m.dir, "bin", m.Port.Exe(name)) }

// checkGo builds an empty program for this machine, so that a fault in the go
// command is not blamed on the C compiler or on the port.
func (m *Module) checkGo(ctx context.Context) error {
	host := &Module{Toolchain: toolchain.Toolchain{Port: port.Host()}, dir: m.dir}
	empty := tree{"plain/main.go": []byte("package main\n\nfunc main() {}\n")}
	if err := m.withTree(ctx, empty, func() error { return host.goBuild(ctx, cgoOff, "./plain") }); err != nil && !host.Port.LinksOnlyWithCgo() {
		return fmt.Errorf("%w: %s", ErrNoGo, explainGoFailure(strings.TrimSpace(err.Error())))
	}
	return nil
}

func explainGoFailure(said string) string {
	if strings.Contains(said, "build cache") {
		return "Go has no build cache; set GOCACHE to a folder that can be written: " + said
	}
	return "it needs Go " + goVersion + " or later on PATH, but the go command does not work: " + said
}

// checkCC finds a way in which the C compiler builds an empty program.
// If there is none, a failed build says nothing about semaphores.
func (m *Module) checkCC(ctx context.Context) (mode cgoMode, err error) {
	empty := tree{"empty/main.go": []byte("package main\n\n// #include <errno.h>\nimport \"C\"\n\nfunc main() {}\n")}
	for _, mode = range []cgoMode{cgoPlain, cgoUserFlags} {
		if err = m.withTree(ctx, empty, func() error { return m.goBuild(ctx, mode, "./empty") }); err == nil {
			return mode, nil
		}
	}
	if cc := m.CC(); cc != nil {
		if own, askErr := (cbuild.Build{CC: cc}).Target(ctx); askErr == nil && !cbuild.MayBe(own, m.Port) {
			err = fmt.Errorf("`%s` builds for %s: %w", m.Compiler, own, err)
		}
	}
	return mode, fmt.Errorf("%w: %w", ErrNoCompiler, err)
}

func (m *Module) buildWithLinkFlags(ctx context.Context, template string, mode cgoMode, p *Program) (err error) {
	p.Link, err = toolchain.FindLinkFlags(func(flags []string) error {
		p.Link = flags
		return m.build(ctx, template, mode, p)
	})
	return err
}

// Workloads builds the benchmark's worker for this machine. It returns the command for each
// back end that built, and a function to call when the commands are no longer needed.
func Workloads(ctx context.Context) (commands map[port.Backend][]string, done func(), err error) {
	module, err := Open(port.Host())
	if err != nil {
		return nil, nil, err
	}
	commands = map[port.Backend][]string{}
	for _, program := range module.Programs(ctx, "workload") {
		if program.Err == nil {
			commands[program.Backend] = program.Command
		}
		err = cmp.Or(err, program.Err)
	}
	if len(commands) == 0 {
		module.Close()
		return nil, nil, cmp.Or(err, fmt.Errorf("no back end builds on %s", port.Host()))
	}
	return commands, module.Close, nil
}
