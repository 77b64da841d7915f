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

// Columns lines up rows of cells, ignoring colour codes.
func Columns(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], width(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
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

// Wrap breaks s into lines of at most 80 columns where it can, each indented.
func Wrap(indent, s string) string {
	var b strings.Builder
	line := indent
	for _, word := range strings.Fields(Line(s)) {
		if line != indent && len(line)+len(word) > 80 {
			b.WriteString(strings.TrimRight(line, " ") + "\n")
			line = indent
		}
		line += word + " "
	}
	return b.String() + strings.TrimRight(line, " ") + "\n"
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
