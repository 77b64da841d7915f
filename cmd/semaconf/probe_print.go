package main

import (
	"fmt"
	"slices"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/internal/toolchain"
)

func hasRunner(ofOnePort []probe.Result) bool { return ofOnePort[0].Runner != "" }

// printResults gives one port in full. For several it gives what went wrong,
// what was skipped and why, and a grid.
func (a *app) printResults(byPort [][]probe.Result) {
	var noRunner, noCompiler []string
	for _, ofOnePort := range byPort {
		for _, r := range ofOnePort {
			p, _ := port.Parse(r.Target)
			switch several := len(byPort) > 1; {
			case several && (r.Verdict == probe.Works || r.Kind == port.None):
			case several && r.Runner == "":
				noRunner = append(noRunner, r.Target)
			case several && r.Step == "build" && !toolchain.For(p).MayHaveCC():
				noCompiler = append(noCompiler, r.Target)
			default:
				a.Printf("%s", r.Describe(a.Paint))
				if r.Costs != nil {
					a.Printf("%s", text.Wrap("    ", r.Costs.String()))
				}
			}
		}
	}
	if len(byPort) <= 1 {
		return
	}
	if n := len(slices.Compact(noRunner)); n > 0 {
		a.Printf("%s", text.Wrap("", fmt.Sprintf("Skipped %s that nothing here can run. Name a runner with --exec, or use `semaconf kit`.", text.Count(n, "port"))))
	}
	if noCompiler = slices.Compact(noCompiler); len(noCompiler) > 0 {
		a.Printf("%s", text.Wrap("", fmt.Sprintf("Skipped libc on %s with no C compiler: name one in CC_FOR_$GOOS_$GOARCH.", text.Count(len(noCompiler), "port"))))
		for _, target := range noCompiler {
			p, _ := port.Parse(target)
			if setting := toolchain.For(p).Suggestion(); setting != "" {
				a.Printf("    %s\n", setting)
			}
		}
	}
	a.Printf("%s", a.grid(byPort))
}

// grid has a row for each port that has a runner, and a column for each back end that any of them has.
func (a *app) grid(byPort [][]probe.Result) string {
	byPort = slices.DeleteFunc(slices.Clone(byPort), func(ofOnePort []probe.Result) bool { return !hasRunner(ofOnePort) })
	if len(byPort) == 0 {
		return ""
	}
	var columns []port.Backend
	kinds, routes := []string{""}, []string{"PORT"}
	for _, b := range port.AllBackends {
		if slices.ContainsFunc(slices.Concat(byPort...), func(r probe.Result) bool { return r.Backend() == b }) {
			columns, kinds, routes = append(columns, b), append(kinds, b.Kind), append(routes, b.Via)
		}
	}
	rows := [][]string{append(kinds, ""), append(routes, "RAN")}
	for _, ofOnePort := range byPort {
		row, how := append([]string{ofOnePort[0].Target}, slices.Repeat([]string{"-"}, len(columns))...), "-"
		for _, r := range ofOnePort {
			if i := slices.Index(columns, r.Backend()); i >= 0 {
				row[1+i] = a.Paint(string(r.Verdict))
			}
			if r.Verdict != probe.Skipped && r.Emulated {
				how = a.Paint("emulated")
			} else if r.Verdict != probe.Skipped {
				how = "for real"
			}
		}
		rows = append(rows, append(row, how))
	}
	return "\n" + text.Columns(rows)
}
