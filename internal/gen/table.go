package gen

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

// This file prints the defaults table as Go, Markdown, plain text and JSON.

func goTable(choices []config.Choice) string {
	b := []byte("[]Platform{\n")
	for _, c := range choices {
		b = fmt.Appendf(b, "{\nTarget: %q, Kind: %q, Via: %q, ", c.Port, c.Backend.Kind, c.Backend.Via)
		if c.Cgo {
			b = append(b, "Cgo: true, "...)
		}
		b = fmt.Appendf(b, "Evidence: %q,\n", c.Evidence)
		if c.Costs() != "" {
			b = fmt.Appendf(b, "Costs: %q,\n", c.Costs())
		}
		b = fmt.Appendf(b, "Reason: %q,\n},\n", c.Reason)
	}
	return string(b) + "}"
}

var goRow = regexp.MustCompile(`(?m)^\s*Target: "([a-z0-9]+)/([a-z0-9]+)", Kind: "(\w+)", Via: "(\w*)"`)

// Written returns each port's back end in the output that is now in dir.
// It reads the table there, because the settings may have changed since.
func Written(dir string) map[port.Port]port.Backend {
	backends := map[port.Port]port.Backend{}
	data, _, _ := read(dir, "sema_"+defaultsTemplate) // If it cannot be read, nothing is known to be written.
	for _, m := range goRow.FindAllStringSubmatch(string(data), -1) {
		backends[port.Port{OS: m[1], Arch: m[2]}] = port.Backend{Kind: m[3], Via: m[4]}
	}
	return backends
}

// A note is the reasoning that some ports share.
type note struct {
	systems []string
	reasoning
}

type reasoning struct{ reason, source, limits string }

// notes groups ports by their reasoning, naming a GOOS where all its ports agree.
func notes(choices []config.Choice) (all []note) {
	of := func(c config.Choice) reasoning { return reasoning{c.Reason, c.Source, c.Limits()} }
	for _, c := range choices {
		name, r := c.Port.OS, of(c)
		if slices.ContainsFunc(choices, func(other config.Choice) bool { return other.Port.OS == name && of(other) != r }) {
			name = c.Port.String()
		}
		if i := slices.IndexFunc(all, func(n note) bool { return n.reasoning == r }); i < 0 {
			all = append(all, note{[]string{name}, r})
		} else if !slices.Contains(all[i].systems, name) {
			all[i].systems = append(all[i].systems, name)
		}
	}
	return all
}

func outdatedNote(choices []config.Choice) string {
	if !slices.ContainsFunc(choices, func(c config.Choice) bool { return c.Outdated }) {
		return ""
	}
	return "\n" + text.Wrap("", "Outdated evidence is from a probe of another version of the back end's code. It still decides the plan. To refresh it, run `semaconf probe --write` or import a new kit's result.")
}

// Markdown returns the table for a document.
func Markdown(choices []config.Choice) string {
	rows := [][]string{{"Port", "Kind", "Via", "Evidence", "Measured costs"}}
	for _, c := range choices {
		rows = append(rows, []string{c.Port.String(), c.Backend.Kind, c.Route(), c.Basis(text.Markdown), cmp.Or(c.Costs(), "-")})
	}
	var b strings.Builder
	b.WriteString(`# Semaphores by platform

The evidence is *probed* if a probe ran on a real kernel of the port, *emulated*
if one ran under an emulator, and *assumed* if none has passed there. Kind
*none*, like any port not listed, compiles and returns ` + "`errors.ErrUnsupported`" + `.

` + text.MarkdownTable(rows) + outdatedNote(choices) + "\n## Reasons\n")
	for _, n := range notes(choices) {
		fmt.Fprintf(&b, "\n- **%s**: %s\n", strings.Join(n.systems, ", "), text.Markdown(n.reason))
		if n.limits != "" {
			fmt.Fprintf(&b, "  - Stock System V limits: %s\n", n.limits)
		}
		if n.source != "" {
			fmt.Fprintf(&b, "  - Source: %s\n", text.Markdown(n.source))
		}
	}
	return b.String()
}

// Text returns the table for a terminal.
func Text(choices []config.Choice, paint func(string) string) string {
	rows := [][]string{{"PORT", "KIND", "VIA", "EVIDENCE", "MEASURED COSTS"}}
	for _, c := range choices {
		rows = append(rows, []string{c.Port.String(), c.Backend.Kind, c.Route(), c.Basis(paint), cmp.Or(c.Costs(), "-")})
	}
	table := text.Columns(rows) + outdatedNote(choices)
	for _, n := range notes(choices) {
		table += "\n" + text.Wrap("", strings.Join(n.systems, ", ")+":") + text.Wrap("    ", n.reason)
	}
	return table
}

// A Row is one port in the table for programs.
type Row struct {
	Target   string         `json:"target"`
	Kind     string         `json:"kind"`
	Via      string         `json:"via"`
	Cgo      bool           `json:"cgo"`
	Evidence string         `json:"evidence"`
	Outdated bool           `json:"outdated,omitempty"`
	Reason   string         `json:"reason"`
	Source   string         `json:"source"`
	Limits   map[string]int `json:"limits"`
	Costs    *probe.Costs   `json:"costs,omitempty"`
}

// RowFor returns the row for a choice.
func RowFor(c config.Choice) Row {
	return Row{c.Port.String(), c.Backend.Kind, c.Backend.Via, c.Cgo, c.Evidence, c.Outdated, c.Reason, c.Source, c.Policy.Limits, c.Result.Costs}
}

// JSON returns the table for programs.
func JSON(choices []config.Choice) string {
	rows := []Row{}
	for _, c := range choices {
		rows = append(rows, RowFor(c))
	}
	return text.JSON(map[string]any{"platforms": rows})
}
