// Package base has the errors and types that the API shares with the packages
// below it. It imports none of those, and builds everywhere.
package base

import (
	"fmt"
	"io/fs"
)

// MaxLen is the most semaphores in a set, and the most permits in a pool.
const MaxLen = 1 << 20

// CheckMode returns the mode for a new file, which is private if none was given.
func CheckMode(mode fs.FileMode) (fs.FileMode, error) {
	if mode == 0 {
		return 0o600, nil
	} else if mode&^fs.ModePerm != 0 || mode&0o600 != 0o600 {
		return mode, fmt.Errorf("%w: Mode %#o must be permission bits that let the owner read and write", fs.ErrInvalid, uint32(mode))
	}
	return mode, nil
}

// Min is the built-in min, which a module whose go line is before 1.21 cannot use.
func Min[T ~int | ~int64 | ~uint32](a, b T) T {
	if a < b {
		return a
	}
	return b
}
