//go:build !linux

package doctor

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// readSpace asks df, whose output POSIX fixes, as statfs differs everywhere.
func readSpace(m machine, dir string) (space, error) {
	s := space{dir: dir, block: 4096}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		s.problem = missing
		return s, nil
	}
	out, err := m.run("df", "-Pk", dir+"/.")
	_, row, _ := strings.Cut(out, "\n")
	_, row, _ = strings.Cut(row, " ")
	kibibytes, err := numbers(3, row, err) // The columns are total, used and free.
	if err != nil {
		return s, err
	}
	s.bytes, s.freeBytes = kibibytes[0]<<10, kibibytes[2]<<10
	return s, nil
}
