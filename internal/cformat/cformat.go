// Package cformat writes a choice of semaphore for a C program's build.
// Kits carry it, so it imports only the standard library and package port.
package cformat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
)

// A syntax gives the Printf formats of one kind of file.
type syntax struct{ comment, define, libs, between string }

var syntaxes = map[string]syntax{
	"header": {"/* %s */", "#define %s 1", `#define SEMAPHORE_LIBS "%s"`, " "},
	"sh":     {"# %s", "%s=1", "SEMAPHORE_LIBS='%s'", " "},
	"make":   {"# %s", "%s = 1", "SEMAPHORE_LIBS = %s", " "},
	"cmake":  {"# %s", "set(%s 1)", `set(SEMAPHORE_LIBS "%s")`, ";"},
}

// All lists the formats that are for a C program's build.
var All = []string{"header", "sh", "make", "cmake"}

// Is reports whether format is one of All.
func Is(format string) bool { return slices.Contains(All, format) }

// These are the names that PostgreSQL's configure uses.
var names = map[string]string{port.Unnamed: "UNNAMED_POSIX", port.Named: "NAMED_POSIX", port.SysV: "SYSV", port.Win32: "WIN32"}

// Macro returns the name that is set when kind is chosen.
func Macro(kind string) string { return "USE_" + names[kind] + "_SEMAPHORES" }

// Comments returns a line of comment for each of comments, which must hold only plain names and words.
func Comments(format string, comments ...string) (lines string) {
	for _, comment := range comments {
		lines += fmt.Sprintf(syntaxes[format].comment+"\n", comment)
	}
	return lines
}

// Settings returns the lines that choose a kind, and give the flags to link it with.
func Settings(format, kind string, link []string) string {
	s := syntaxes[format]
	lines := []string{
		fmt.Sprintf(s.define, Macro(kind)),
		strings.TrimSpace(fmt.Sprintf(s.libs, strings.Join(link, s.between))),
	}
	if format == "sh" && kind != port.Win32 { // PostgreSQL's configure reads this from its environment.
		lines = append(lines, "PREFERRED_SEMAPHORES="+names[kind], "export PREFERRED_SEMAPHORES")
	}
	return strings.Join(lines, "\n") + "\n"
}
