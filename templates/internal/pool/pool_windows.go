package pool

import (
	"errors"
	"fmt"
	"os"

	"github.com/semaconf/semaconf/templates/internal/file"
)

type windows struct{}

func init() { system = windows{} }

func (windows) raised(fd *os.File, _ func(*os.File)) (*os.File, error) { return fd, nil }

func (windows) exec(*state, string, []string, []string) error {
	return fmt.Errorf("%w: a Windows process cannot replace its program; start a child, and wait for it", errors.ErrUnsupported)
}

// findLock returns the first locked byte in r, which counts from the byte at from.
// Windows has no call that asks, so this tries to lock the bytes, and then each half of them.
func (s windows) findLock(f *file.File, from int64, r span) (part span, pid int, found bool) {
	start, n := from+int64(r.start), int64(r.end-r.start)
	if n <= 0 {
		return r, 0, false
	}
	if locked, _ := file.Sys.Lock(f, start, n); locked {
		file.Sys.Unlock(f, start, n)
		return r, 0, false
	}
	if n == 1 {
		return r, 0, true
	}
	middle := (r.start + r.end) / 2
	if part, _, found = s.findLock(f, from, span{r.start, middle}); found {
		return part, 0, true
	}
	return s.findLock(f, from, span{middle, r.end})
}
