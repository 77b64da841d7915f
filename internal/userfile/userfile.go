// Package userfile reads text files however editors, shells and git saved them.
package userfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// MaxSize limits every file that semaconf parses. Real ones are under 50 KiB.
const MaxSize = 1 << 20

// Head returns a regular file's bytes, up to one more than MaxSize.
// It refuses anything else, as opening a FIFO could hang.
func Head(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

// Read returns the text of a regular file.
func Read(path string) (string, error) {
	data, err := Head(path)
	if err != nil {
		return "", err
	}
	return ReadFrom(bytes.NewReader(data), path)
}

// ReadFrom returns the text in r, which errors call name.
func ReadFrom(r io.Reader, name string) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxSize {
		return "", fmt.Errorf("%s: too large: the limit is %d MiB", name, MaxSize>>20)
	}
	return Decode(data), nil
}

var tidy = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "")

// Decode returns data as UTF-8, with plain line ends and spaces and no
// byte-order mark. It takes UTF-8, UTF-16 and, failing those, Windows-1252.
func Decode(data []byte) string {
	from := encoding.Nop
	switch wide := len(data) >= 2; {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), wide && data[0] != 0 && data[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), wide && data[0] == 0 && data[1] != 0:
		from = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case !utf8.Valid(data):
		from = charmap.Windows1252
	}
	data, _ = from.NewDecoder().Bytes(data) // these replace what they cannot decode
	return tidy.Replace(string(data))
}

// ConflictLine returns the line of the first merge-conflict marker in s, or 0.
func ConflictLine(s string) int {
	for i, line := range strings.Split(s, "\n") {
		for _, marker := range []string{"<<<<<<<", "|||||||", "=======", ">>>>>>>"} {
			if strings.HasPrefix(line, marker) {
				return i + 1
			}
		}
	}
	return 0
}
