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

func isMarkedFile(dir, name string) bool {
	data, _ := read(dir, name) // A file that cannot be read shows no mark.
	return hasMark(data)
}

var markLines = []string{"// " + gen.Mark, "# " + gen.Mark, "dnl " + gen.Mark, "/* " + gen.Mark + " */", "<!-- " + gen.Mark + " -->"}

// isEmpty reports whether data stops before the first word of the mark would begin.
func isEmpty(data []byte) bool {
	return stopsInMark(data) && !bytes.Contains(data, []byte("Code")) && !bytes.Contains(data, []byte{0})
}

// stopsInMark reports whether data is the start of the mark, or nothing. A crash can leave that, padded with zeros.
func stopsInMark(data []byte) bool {
	rest := bytes.Trim(data, "\x00 \t\n")
	return len(data) <= config.MaxFileSize && slices.ContainsFunc(markLines, func(line string) bool { return bytes.HasPrefix([]byte(line), rest) })
}

// hasMark reports whether the mark, or what a crash has left of it, comes before any code.
// A licence or a conflict marker may have been put above it.
func hasMark(data []byte) bool {
	for line := range strings.Lines(config.DecodeText(data[:min(len(data), 8<<10)])) {
		switch line = strings.TrimSpace(line); {
		case slices.Contains(markLines, line):
			return true
		case strings.HasPrefix(line, "package "), strings.HasPrefix(line, "```"):
			return false
		}
	}
	return stopsInMark(data) && !isEmpty(data)
}

// isLock also accepts a lock that is empty, or has lost its comments. Its name says whose it is.
func isLock(data []byte) bool {
	if hasMark(data) || isEmpty(data) {
		return true
	}
	l, err := config.ParseLock("", string(data))
	return err == nil && (l.Package != "" || l.Flags.Lang != "" || len(l.Results) > 0)
}
