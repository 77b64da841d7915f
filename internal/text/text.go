// Package text keeps words from users and probes from acting as anything else.
// Kits carry it, so it imports only the standard library.
package text

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s on one line, with anything that a terminal or an editor
// might obey spelt out as an escape.
func Line(s string) string {
	var b strings.Builder
	for _, r := range strings.Join(strings.Fields(s), " ") {
		if isText(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// isText allows the two joiners, which some scripts and emoji are spelt with.
func isText(r rune) bool { return unicode.IsPrint(r) || r == '\u200c' || r == '\u200d' }

// Lines is like Line, but keeps line breaks and indentation.
func Lines(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || isText(r) {
			return r
		}
		return unicode.ReplacementChar
	}, s)
}

// Clip is like Line, but returns at most about limit characters.
func Clip(s string, limit int) string {
	if r := []rune(Line(s)); len(r) > limit {
		return string(r[:limit]) + "..."
	}
	return Line(s)
}

var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;")

// Markdown returns s as literal text for a paragraph or a table cell.
func Markdown(s string) string { return markdownEscapes.Replace(Line(s)) }

// Count returns "1 port" or "2 ports".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Columns lines up rows of cells, ignoring colour codes. A cell may have several lines.
func Columns(rows [][]string) string {
	var lines [][]string
	var widths []int
	for _, row := range rows {
		top := len(lines)
		widths = append(widths, make([]int, max(len(row)-len(widths), 0))...)
		for i, cell := range row {
			for n, part := range strings.Split(cell, "\n") {
				if top+n == len(lines) {
					lines = append(lines, make([]string, len(row)))
				}
				lines[top+n][i], widths[i] = part, max(widths[i], width(part))
			}
		}
	}
	var b strings.Builder
	for _, row := range lines {
		line := ""
		for i, cell := range row {
			line += cell + strings.Repeat(" ", widths[i]-width(cell)+2)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

var colourCode = regexp.MustCompile("\x1b[^m]*m")

func width(s string) int { return utf8.RuneCountInString(colourCode.ReplaceAllString(s, "")) }

// MarkdownTable prints rows of ready-escaped cells. The first is the heading.
func MarkdownTable(rows [][]string) string {
	var b strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return b.String()
}

// Screen is the width that output for a person is made to fit.
const Screen = 80

// Wrap breaks s into lines that fit the Screen where it can, each indented.
func Wrap(indent, s string) string {
	return indent + strings.ReplaceAll(Fit(Screen-len(indent), Line(s)), "\n", "\n"+indent) + "\n"
}

// unbreakable matches a word. A command, which is in backquotes or follows
// "run:", counts as one, so that it can be pasted.
var unbreakable = regexp.MustCompile(`\brun: .*|(?:` + "`[^`]*`" + `|\S)+`)

// Fit breaks one line at its spaces, into lines of at most limit columns where it can.
func Fit(limit int, s string) string {
	var lines []string
	for _, word := range unbreakable.FindAllString(s, -1) {
		if last := len(lines) - 1; last >= 0 && width(lines[last])+1+width(word) <= limit {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}

// JSON returns v, which must be plain data, as an indented document.
func JSON(v any) string {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		panic(err)
	}
	return string(data) + "\n"
}

// Shell returns s as one word for a POSIX shell.
func Shell(s string) string {
	if s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./=,:+@", r)
	}) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
