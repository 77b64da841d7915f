package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
)

var kitPackage = port.Package{Dir: "internal/kit"}

const (
	kitMainText = `func main() {
	builds := []%s.Build{
%s	}
	os.Exit(%[3]s.Kit{Plan: %#[4]v, Permits: %t, Self: %s.SelfCommand, Operator: %s.Operator(builds), Backends: []%[3]s.Backend{
%[8]s	}}.Main(os.Args[1:]))
}
`
	kitBackendText = "%s\t\t{Kind: %q, Via: %q, Link: %#v, Digest: %q, Probe: builds[%d].Bind(%s.Main), Workload: builds[%d].Bind(%s.Main)},\n"
)

// Kit builds and returns one program with every back end that needs no cgo.
// With cgo, it also has those others that link. The kit is told the port's plan.
func (m *Module) Kit(ctx context.Context, plan kit.Plan, cgo bool) ([]byte, error) {
	programs, mode, err := m.kitPrograms(ctx, cgo || m.Port.LinksOnlyWithCgo())
	if err != nil {
		return nil, err
	}
	var builds, backends port.Code
	var links []string
	for i, p := range programs {
		builds = port.Codef("%s\t\t%s,\n", builds, m.buildCode(p.Backend))
		backends = port.Codef(kitBackendText, backends, p.Backend.Kind, p.Backend.Via, p.Link, source.Digest(m.Port, p.Backend, m.Permits),
			i, programPackage(ProbeProgram), i, programPackage("workload"))
		links = append(links, p.Link...)
	}
	t := tree{}
	code := port.Codef(kitMainText, programPackage(""), builds, kitPackage, plan, m.Permits, port.Template("harness"), programPackage("operator"), backends)
	main := m.addMain(t, "kit", code, links...)
	var binary []byte
	err = m.withTree(ctx, t, func() (err error) {
		if err = m.goBuild(ctx, mode, main); err == nil {
			binary, err = os.ReadFile(m.binary("kit"))
		}
		return err
	})
	if err != nil {
		err = cmp.Or(m.checkGo(ctx), err)
	}
	return binary, err
}

func (m *Module) kitPrograms(ctx context.Context, cgo bool) (programs []Program, mode cgoMode, err error) {
	if !cgo {
		for _, b := range m.Port.Backends() {
			if !m.needsCC(b) {
				programs = append(programs, Program{Backend: b})
			}
		}
	} else if !m.MayHaveCC() {
		return nil, mode, fmt.Errorf("this kit needs cgo; %s", m.Advice())
	} else if mode, err = m.checkCC(ctx); err != nil {
		return nil, mode, cmp.Or(m.checkGo(ctx), err)
	} else {
		programs = slices.DeleteFunc(m.Programs(ctx, ProbeProgram), func(p Program) bool { return p.Err != nil })
	}
	if len(programs) == 0 && !cgo && len(m.Port.Backends()) > 0 {
		return nil, mode, fmt.Errorf("every back end needs cgo on %s; pass --cgo, and %s", m.Port, m.Advice())
	} else if len(programs) == 0 {
		return nil, mode, errors.New("no back end builds for " + m.Port.String() + ", so a kit would have nothing to probe")
	}
	return programs, mode, nil
}
