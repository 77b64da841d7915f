package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/kit"
)

// kitPackages are what a kit has beside the templates. The root package embeds them.
var kitPackages = []string{"internal/bench", "internal/doctor", "internal/kit", "internal/port", "internal/probe", "internal/text"}

const kitMainText = `package main

import (
	"os"

	"%[1]s/internal/kit"
	sema "%[1]s/%[2]s/sema"
%[3]s)

func main() {
	os.Exit(kit.Kit{Plan: %#[4]v, Self: sema.SelfCommand, Backends: []kit.Backend{
%[5]s	}}.Main(os.Args[1:]))
}
`

// Kit builds and returns one program with every back end that needs no cgo.
// With cgo, it also has those others that link. The kit is told the port's plan.
func (m *Module) Kit(ctx context.Context, plan kit.Plan, cgo bool) ([]byte, error) {
	programs, mode, err := m.kitPrograms(ctx, cgo || m.Port.LinksOnlyWithCgo())
	if err != nil {
		return nil, err
	}
	t := tree{}
	for _, dir := range kitPackages {
		for _, f := range Sources(dir) {
			if !f.IsTest() && f.Matches(m.Port) {
				t[path.Join(dir, f.Name)] = f.Body
			}
		}
	}
	var root string
	var imports, backends strings.Builder
	for i, p := range programs {
		root = m.addBackend(t, p.Backend, p.Link, ProbeDir, WorkloadDir, OperatorDir)
		fmt.Fprintf(&imports, "\tprobe%d \"%s/%s/probe\"\n\tworkload%[1]d \"%[2]s/%[3]s/workload\"\n\toperator%[1]d \"%[2]s/%[3]s/operator\"\n", i, ModulePath, root)
		fmt.Fprintf(&backends, "\t\t{Kind: %q, Via: %q, Link: %#v, Digest: %q, Probe: probe%d.Main, Workload: workload%[5]d.Main, Operator: operator%[5]d.Main},\n",
			p.Backend.Kind, p.Backend.Via, p.Link, Digest(m.Port, p.Backend, m.Permits), i)
	}
	t["kit/main.go"] = fmt.Appendf(nil, kitMainText, ModulePath, root, &imports, plan, &backends)
	var binary []byte
	err = m.withTree(ctx, t, func() (err error) {
		if err = m.goBuild(ctx, mode, "./kit"); err == nil {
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
		return nil, mode, fmt.Errorf("this kit needs a C compiler for %s; name one in %s", m.Port, m.CCEnv())
	} else if mode, err = m.checkCC(ctx); err != nil {
		return nil, mode, cmp.Or(m.checkGo(ctx), err)
	} else {
		programs = slices.DeleteFunc(m.Programs(ctx, ProbeDir), func(p Program) bool { return p.Err != nil })
	}
	if len(programs) == 0 && !cgo && len(m.Port.Backends()) > 0 {
		return nil, mode, fmt.Errorf("every back end needs cgo on %s; pass --cgo, and name a C compiler in %s", m.Port, m.CCEnv())
	} else if len(programs) == 0 {
		return nil, mode, errors.New("no back end builds for " + m.Port.String() + ", so a kit would have nothing to probe")
	}
	return programs, mode, nil
}
