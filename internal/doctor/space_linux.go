package doctor

import (
	"errors"
	"fmt"
	"syscall"
)

const (
	tmpfsMagic   = 0x01021994
	writeAndFind = 2 | 1 // W_OK | X_OK
)

func readSpace(_ machine, dir string) (space, error) {
	s := space{dir: dir}
	switch err := syscall.Access(dir, writeAndFind); {
	case errors.Is(err, syscall.ENOENT):
		s.problem = missing
	case errors.Is(err, syscall.EROFS):
		s.problem = readOnly
	case err != nil:
		s.problem = "closed to this user"
	}
	if s.problem != "" {
		return s, nil
	}
	var fs syscall.Statfs_t
	if err := syscall.Statfs(dir, &fs); err != nil {
		return s, fmt.Errorf("%s: %w", dir, err)
	}
	s.block = max(int64(fs.Bsize), 1) //nolint:unconvert // The field's type varies by port.
	s.inMemory = fs.Type == tmpfsMagic
	s.bytes, s.freeBytes = int64(fs.Blocks)*s.block, int64(fs.Bavail)*s.block
	s.inodes, s.freeInodes = int64(fs.Files), int64(fs.Ffree)
	return s, nil
}
