package config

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

// MaxFileSize limits every file that semaconf parses. Real ones are under 50 KiB.
const MaxFileSize = 1 << 20

// ReadHead returns a regular file's bytes, up to one more than MaxFileSize.
// It refuses anything else, as opening a FIFO could hang.
func ReadHead(path string) ([]byte, error) {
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
	defer func() { _ = f.Close() }() // The file was only read.
	head := bytes.NewBuffer(make([]byte, 0, min(info.Size(), MaxFileSize)+bytes.MinRead))
	_, err = head.ReadFrom(io.LimitReader(f, MaxFileSize+1))
	return head.Bytes(), err
}

// readText returns the text of a regular file.
func readText(path string) (string, error) {
	data, err := ReadHead(path)
	if err != nil {
		return "", err
	}
	return ReadTextFrom(bytes.NewReader(data), path)
}

// ReadTextFrom returns the text in r, which errors call name.
func ReadTextFrom(r io.Reader, name string) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxFileSize {
		return "", fmt.Errorf("%s: too large: the limit is %d MiB", name, MaxFileSize>>20)
	}
	return DecodeText(data), nil
}

var tidy = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "")

// DecodeText returns data as UTF-8, with plain line ends and spaces and no
// byte-order mark. It takes UTF-8, UTF-16 and, failing those, Windows-1252.
func DecodeText(data []byte) string {
	from := encoding.Nop
	switch wide := len(data) >= 2; {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), wide && data[0] != 0 && data[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), wide && data[0] == 0 && data[1] != 0:
		from = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case !utf8.Valid(data):
		from = charmap.Windows1252
	}
	data, _ = from.NewDecoder().Bytes(data) // These decoders replace bad bytes instead of failing.
	return tidy.Replace(string(data))
}

// conflictLine returns the line of the first merge-conflict marker in s, or 0.
func conflictLine(s string) int {
	for i, line := range strings.Split(s, "\n") {
		for _, marker := range []string{"<<<<<<<", "|||||||", "=======", ">>>>>>>"} {
			if strings.HasPrefix(line, marker) {
				return i + 1
			}
		}
	}
	return 0
}
