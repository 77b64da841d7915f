package gen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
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

// Markdown returns the table for a document.
func Markdown(choices []config.Choice) string {
	rows := [][]string{{"Port", "Kind", "Via", "Evidence", "Measured costs"}}
	for _, c := range choices {
		rows = append(rows, []string{c.Port.String(), c.Backend.Kind, c.Route(), c.Evidence, cmp.Or(c.Costs(), "-")})
	}
	var b strings.Builder
	b.WriteString(`# Semaphores by platform

The evidence is *probed* if a probe ran on a real kernel of the port, *emulated*
if one ran under an emulator, and *assumed* if none has passed there. Kind
*none*, like any port not listed, compiles and returns ` + "`errors.ErrUnsupported`" + `.

` + text.MarkdownTable(rows) + "\n## Reasons\n")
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
		rows = append(rows, []string{c.Port.String(), c.Backend.Kind, c.Route(), paint(c.Evidence), cmp.Or(c.Costs(), "-")})
	}
	table := text.Columns(rows)
	for _, n := range notes(choices) {
		table += "\n" + text.Wrap("", strings.Join(n.systems, ", ")+":") + text.Wrap("    ", n.reason)
	}
	return table
}

// JSON returns the table for programs.
func JSON(choices []config.Choice) string {
	type row struct {
		Target   string         `json:"target"`
		Kind     string         `json:"kind"`
		Via      string         `json:"via"`
		Cgo      bool           `json:"cgo"`
		Evidence string         `json:"evidence"`
		Reason   string         `json:"reason"`
		Source   string         `json:"source"`
		Limits   map[string]int `json:"limits"`
		Costs    *probe.Costs   `json:"costs,omitempty"`
	}
	rows := []row{}
	for _, c := range choices {
		rows = append(rows, row{c.Port.String(), c.Backend.Kind, c.Backend.Via, c.Cgo, c.Evidence, c.Reason, c.Source, c.Policy.Limits, c.Result.Costs})
	}
	return text.JSON(map[string]any{"platforms": rows})
}
