package gen

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// This file prints the defaults table of a package that has only pools.

func poolCells(c config.Choice, paint func(string) string) []string {
	return []string{cmp.Or(c.Pools().LockOwner, "no pools"), cmp.Or(c.Pools().Waiters, "-"), c.Basis(paint)}
}

const poolsHeading = `# Pools by platform

The evidence is *probed* if a probe ran on a real kernel of the port, *emulated*
if one ran under an emulator, and *assumed* if none has passed there. A port with
no pools, like any port not listed, compiles and returns ` + "`errors.ErrUnsupported`" + `.

`

func poolsMarkdown(choices []config.Choice, all []port.Port) string {
	rows := alike(choices, all, func(c config.Choice) []string { return poolCells(c, text.Markdown) })
	for _, row := range rows {
		row[0] = text.Markdown(row[0])
	}
	var b strings.Builder
	b.WriteString(poolsHeading + text.MarkdownTable(append([][]string{{"Ports", "Lock owner", "Waiters", "Evidence"}}, rows...)) + outdatedNote(choices) + "\n## Reasons\n")
	for _, row := range alike(choices, all, func(c config.Choice) []string { return []string{c.Reason} }) {
		fmt.Fprintf(&b, "\n- **%s**: %s\n", text.Markdown(row[0]), text.Markdown(row[1]))
	}
	return b.String()
}
