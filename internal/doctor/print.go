package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/semaconf/semaconf/internal/text"
)

const width = 80

// Text returns the report for people.
func (r Report) Text() string {
	var b strings.Builder
	if r.Need > 0 {
		verdict := "fits"
		if !r.Fits {
			verdict = "does not fit"
		}
		b.WriteString(text.Wrap("", fmt.Sprintf("A set of %s %s on this machine (%s).", text.Count(r.Need, r.Kind+" semaphore"), verdict, r.Target)) + "\n")
	}
	for i, o := range append([]Outlook{r.Outlook}, r.Others...) {
		if i > 0 {
			b.WriteString("\n")
		}
		b.WriteString(o.text(r.Need > 0 || o.Headroom == 0))
	}
	if len(r.Commands) > 0 {
		b.WriteString("\nTo make room, as root:\n")
	}
	for _, command := range r.Commands {
		b.WriteString(commandText(command))
	}
	for _, warning := range r.Warnings {
		b.WriteString("\n" + text.Wrap("", "Note: "+warning))
	}
	return text.Lines(b.String())
}

func (o Outlook) text(withNeeded bool) string {
	heading := fmt.Sprintf("%s: headroom for %s", o.Kind, text.Count(o.Headroom, "semaphore"))
	if o.Headroom == maxLen {
		heading += ", the most that a set holds"
	}
	if len(o.Limits) == 0 {
		return heading + "\n"
	}
	rows := [][]string{{"  ", "LIMIT", "VALUE", "IN USE"}}
	if withNeeded {
		rows[0] = append(rows[0], "NEEDED")
	}
	for _, l := range o.Limits {
		row := []string{"", l.Name, strconv.FormatInt(l.Value, 10), strconv.FormatInt(l.Used, 10)}
		if withNeeded {
			row = append(row, strconv.FormatInt(l.Needed, 10))
		}
		if l.short() {
			row = append(row, "too low")
		}
		rows = append(rows, row)
	}
	table := text.Columns(rows)
	if slices.ContainsFunc(strings.Split(table, "\n"), func(line string) bool { return len(line) > width }) {
		table = namesAbove(rows)
	}
	return heading + "\n" + table
}

// namesAbove lays out a table that is too wide, with each limit's name above its figures.
func namesAbove(rows [][]string) string {
	var figures [][]string
	for _, row := range rows {
		figures = append(figures, append([]string{"      "}, row[2:]...))
	}
	var b strings.Builder
	for i, line := range slices.Collect(strings.Lines(text.Columns(figures))) {
		if i > 0 {
			b.WriteString(text.Wrap("    ", rows[i][1]))
		}
		b.WriteString(line)
	}
	return b.String()
}

// shellWord matches a comment, or a word with whatever it quotes.
var shellWord = regexp.MustCompile(`#.*|(?:"[^"]*"|'[^']*'|\\.|\S)+`)

// commandText folds a command between its words, so that it can still be
// pasted, and puts its comment on the lines after it.
func commandText(command string) string {
	const indent, continued = "    ", " \\\n"
	var folded, line, comment string
	for _, word := range shellWord.FindAllString(command, -1) {
		switch {
		case word[0] == '#':
			comment = text.Wrap(indent+"# ", word[1:])
		case line == "":
			line = indent + word
		case len(line)+len(word)+len(continued) > width:
			folded, line = folded+line+continued, indent+"  "+word
		default:
			line += " " + word
		}
	}
	if line == "" {
		return comment
	}
	return folded + line + "\n" + comment
}
