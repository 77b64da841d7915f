package gen

import (
	"bytes"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/source"
)

// This file renders the folder that a C project commits.

// CHeaderName is the one file that every such folder has.
const CHeaderName = "semaphores.h"

// cNames lists the folder's files that are copies of their templates.
var cNames = []string{"CMakeLists.txt", "choose.sh", "meson.build", "probe.c", "semaphores.m4"}

// FilesForC returns the folder's files, given what PortableHeader returned with its plans.
func FilesForC(header string, s *config.Settings) []File {
	files := []File{{CHeaderName, []byte(cHeading(CHeaderName, s) + header)}}
	for _, name := range cNames {
		var first []byte
		body := source.C(name)
		if bytes.HasPrefix(body, []byte("#!")) {
			end := bytes.IndexByte(body, '\n') + 1
			first, body = body[:end], body[end:]
		}
		files = append(files, File{name, []byte(string(first) + cHeading(name, s) + string(body))})
	}
	return files
}

var notInCComment = strings.NewReplacer("*/", "* /", "/*", "/ *", "??", "? ?")

// cHeading returns the user's header and the mark, as comments of the named file.
func cHeading(name string, s *config.Settings) string {
	var heading strings.Builder
	for line := range strings.Lines(s.Header() + "// " + Mark + "\n\n") {
		words, isComment := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "//")
		switch {
		case !isComment:
		case strings.HasSuffix(name, ".c"), strings.HasSuffix(name, ".h"):
			heading.WriteString("/*" + notInCComment.Replace(notInCComment.Replace(words)) + " */")
		case strings.HasSuffix(name, ".m4"):
			heading.WriteString("dnl" + words)
		default:
			heading.WriteString("#" + words)
		}
		heading.WriteString("\n")
	}
	return heading.String()
}
