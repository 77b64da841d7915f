//go:build sema_permits && sema

package sema

import (
	"errors"
	"fmt"
)

// findLock returns the first locked byte in r, which counts from the byte at base.
// Windows has no call that asks, so this tries to lock the bytes, and then each half of them.
func (f *semFile) findLock(base int64, r poolRange) (part poolRange, pid int, found bool) {
	start, n := base+int64(r.start), int64(r.end-r.start)
	if n <= 0 {
		return r, 0, false
	}
	if locked, _ := f.lockBytes(start, n); locked {
		f.unlockBytes(start, n)
		return r, 0, false
	}
	if n == 1 {
		return r, 0, true
	}
	middle := (r.start + r.end) / 2
	if part, _, found = f.findLock(base, poolRange{r.start, middle}); found {
		return part, 0, true
	}
	return f.findLock(base, poolRange{middle, r.end})
}

// raiseDescriptor has nothing to do, because no handle is ever passed on.
func (*semFile) raiseDescriptor() error { return nil }

func (*Pool) exec(string, []string, []string) error {
	return fmt.Errorf("%w: a Windows process cannot replace its program; start a child, and wait for it", errors.ErrUnsupported)
}
