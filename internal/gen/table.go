package gen

import (
	"cmp"
	"fmt"
	"go/scanner"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/text"
)

// This file prints the defaults table as Go, Markdown, plain text and JSON.

const platformsCode = `// Platforms returns the defaults table, sorted by target.
// On a port that it does not list, Kind is "none".
func Platforms() []Platform {
// Neighbouring ports that are alike share a row here.
rows := []Platform{
%s}
var all []Platform
for _, row := range rows {
for _, target := range strings.Fields(row.Target) {
row.Target = target
all = append(all, row)
}
}
return all
}
`

func (l Layout) goTable() source.Part {
	var rows strings.Builder
	var targets []string
	for i, c := range l.choices {
		targets = append(targets, c.Port.String())
		if i+1 == len(l.choices) || goFields(l.choices[i+1]) != goFields(c) {
			fmt.Fprintf(&rows, "{\nTarget: %q, %s},\n", strings.Join(targets, " "), goFields(c))
			targets = nil
		}
	}
	return source.PartOf(port.Codef(platformsCode, &rows), "strings")
}

// goFields returns the fields of c's row that follow Target.
func goFields(c config.Choice) string {
	fields := fmt.Sprintf("Kind: %q, Via: %q, ", c.Backend.Kind, c.Backend.Via)
	if c.Cgo {
		fields += "Cgo: true, "
	}
	fields += fmt.Sprintf("Evidence: %q,\n", c.Evidence)
	if c.Costs() != "" {
		fields += fmt.Sprintf("Costs: %q,\n", c.Costs())
	}
	return fields + fmt.Sprintf("Reason: %q,\n", c.Reason)
}

// ReadTable returns each port's back end, from the content of a file called DefaultsName.
// It goes by tokens and not by syntax, as a merge may have left conflict markers there.
func ReadTable(data []byte) map[port.Port]port.Backend {
	backends, fields, key := map[port.Port]port.Backend{}, map[string]string{}, ""
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(data)), data, nil, 0)
	for {
		switch _, tok, literal := s.Scan(); tok {
		case token.EOF:
			return backends
		case token.IDENT:
			key = literal
		case token.STRING:
			fields[key], _ = strconv.Unquote(literal) // A string that is cut short counts as empty.
			for target := range strings.FieldsSeq(fields["Target"]) {
				if p, isPort := port.Parse(target); isPort && key == "Via" {
					backends[p] = port.Backend{Kind: fields["Kind"], Via: fields["Via"]}
				}
			}
		}
	}
}

// alike groups ports by the cells that describe them. Each row that it returns
// begins with a list of ports, shortened against all.
func alike(choices []config.Choice, all []port.Port, cells func(config.Choice) []string) (rows [][]string) {
	groups := port.Groups{All: all}
	for _, c := range choices {
		groups.Add(strings.Join(cells(c), "\n"), c.Port)
	}
	for _, joined := range groups.Messages {
		rows = append(rows, append([]string{groups.Ports(joined)}, strings.Split(joined, "\n")...))
	}
	return rows
}

func outdatedNote(choices []config.Choice) string {
	if !slices.ContainsFunc(choices, func(c config.Choice) bool { return c.Outdated }) {
		return ""
	}
	return "\n" + text.Wrap("", "Outdated evidence is from a probe of another version of the code. It still decides the plan. To refresh it, run `semaconf probe --write` or import a new kit's result.")
}

// Markdown returns the table for a document.
func Markdown(choices []config.Choice, s *config.Settings) string {
	all := s.Ports
	if s.PoolsAlone() {
		return poolsMarkdown(choices, all)
	}
	rows := alike(choices, all, func(c config.Choice) []string {
		return []string{c.Backend.Kind, c.Route(), c.Basis(text.Markdown), cmp.Or(c.Costs(), "-")}
	})
	for _, row := range rows {
		row[0] = text.Markdown(row[0])
	}
	var b strings.Builder
	b.WriteString(`# Semaphores by platform

The evidence is *probed* if a probe ran on a real kernel of the port, *emulated*
if one ran under an emulator, and *assumed* if none has passed there. Kind
*none*, like any port not listed, compiles and returns ` + "`errors.ErrUnsupported`" + `.

` + text.MarkdownTable(append([][]string{{"Ports", "Kind", "Via", "Evidence", "Measured costs"}}, rows...)) + outdatedNote(choices) + "\n## Reasons\n")
	for _, row := range alike(choices, all, func(c config.Choice) []string { return []string{c.Reason, c.Limits(), c.Source} }) {
		ports, reason, limits, source := row[0], row[1], row[2], row[3]
		fmt.Fprintf(&b, "\n- **%s**: %s\n", text.Markdown(ports), text.Markdown(reason))
		if limits != "" {
			fmt.Fprintf(&b, "  - Stock System V limits: %s\n", limits)
		}
		if source != "" {
			fmt.Fprintf(&b, "  - Source: %s\n", text.Markdown(source))
		}
	}
	return b.String()
}

// Text returns the table for a terminal. It has the reasons too, if they fit on the screen.
func Text(choices []config.Choice, s *config.Settings, paint func(string) string) string {
	const portsWidth, screenLines = 36, 40
	all, heads := s.Ports, []string{"PORTS", "KIND", "VIA", "EVIDENCE"}
	cells := func(c config.Choice) []string { return []string{c.Backend.Kind, c.Route(), c.Basis(paint)} }
	if s.PoolsAlone() {
		heads = []string{"PORTS", "LOCK OWNER", "WAITERS", "EVIDENCE"}
		cells = func(c config.Choice) []string { return poolCells(c, paint) }
	}
	rows := alike(choices, all, cells)
	for _, row := range rows {
		row[0] = strings.ReplaceAll(text.Fit(portsWidth-2, row[0]), "\n", "\n  ")
	}
	table := text.Columns(append([][]string{heads}, rows...)) + "\n" +
		text.Wrap("", "Probed: it has run on a real kernel of the port. Emulated: under an emulator. Assumed: expected to work; not probed.") + outdatedNote(choices)
	reasons := "\n"
	for _, row := range alike(choices, all, func(c config.Choice) []string { return []string{c.Reason} }) {
		reasons += text.Wrap("", row[0]+":") + text.Wrap("    ", row[1])
	}
	if strings.Count(table+reasons, "\n") > screenLines {
		reasons = "\nThe explain command gives the reasons for a port's row.\n"
	}
	return table + reasons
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
	Pools    *config.Pools  `json:"pools,omitempty"`
}

// RowFor returns the row for a choice.
func RowFor(c config.Choice) Row {
	row := Row{c.Port.String(), c.Backend.Kind, c.Backend.Via, c.Cgo, c.Evidence, c.Outdated, c.Reason, c.Source, c.Policy.Limits, c.Result.Costs, nil}
	if c.Policy.Permits && c.Backend.Kind != port.None {
		row.Pools = new(c.Pools())
	}
	return row
}

// JSON returns the table for programs.
func JSON(choices []config.Choice) string {
	rows := []Row{}
	for _, c := range choices {
		rows = append(rows, RowFor(c))
	}
	return text.JSON(map[string]any{"platforms": rows})
}
