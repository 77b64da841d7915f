package folder

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
)

// read returns a file's content with plain line ends, as git may have changed them.
// A script keeps its own, since it does not run with the others.
// It follows a link, as the go command does. The content is nil for what is not a regular file.
func read(dir, name string) ([]byte, error) {
	file := filepath.Join(dir, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	data, err := config.ReadHead(file) // The start is enough: no generated file is longer than that.
	if err != nil {
		return nil, err
	}
	if bytes.Contains(data, []byte("\r\n")) && !bytes.HasPrefix(data, []byte("#!")) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, nil
}

func isGeneratedFile(dir, name string) bool {
	data, _ := read(dir, name) // A file that cannot be read shows no comment.
	return hasGeneratedComment(data)
}

// commentLines has the generated-code comment in each language of the output.
var commentLines = []string{"// " + gen.GeneratedComment, "# " + gen.GeneratedComment, "dnl " + gen.GeneratedComment, "/* " + gen.GeneratedComment + " */", "<!-- " + gen.GeneratedComment + " -->"}

// isEmpty reports whether data stops before the first word of the generated-code comment would begin.
func isEmpty(data []byte) bool {
	return stopsInComment(data) && !bytes.Contains(data, []byte("Code")) && !bytes.Contains(data, []byte{0})
}

// stopsInComment reports whether data is the start of the generated-code comment, or nothing.
// A crash can leave that, padded with zeros.
func stopsInComment(data []byte) bool {
	rest := bytes.Trim(data, "\x00 \t\n")
	return len(data) <= config.MaxFileSize && slices.ContainsFunc(commentLines, func(line string) bool { return bytes.HasPrefix([]byte(line), rest) })
}

// hasGeneratedComment reports whether the generated-code comment, or what a crash has left of it, comes before any code.
// A licence or a conflict marker may have been put above it.
func hasGeneratedComment(data []byte) bool {
	for line := range strings.Lines(config.DecodeText(data[:min(len(data), 8<<10)])) {
		switch line = strings.TrimSpace(line); {
		case slices.Contains(commentLines, line):
			return true
		case strings.HasPrefix(line, "package "), strings.HasPrefix(line, "```"):
			return false
		}
	}
	return stopsInComment(data) && !isEmpty(data)
}

// isLock also accepts a semaconf.lock that is empty, or has lost its comments. Its name says whose it is.
func isLock(data []byte) bool {
	if hasGeneratedComment(data) || isEmpty(data) {
		return true
	}
	l, err := config.ParseLock("", string(data))
	return err == nil && (l.Package != "" || l.Flags.Lang != "" || len(l.Results) > 0)
}
