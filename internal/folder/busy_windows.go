package folder

import (
	"errors"
	"syscall"
	"time"
)

const errSharingViolation = syscall.Errno(32)

// whileBusy repeats a rename or a delete. An editor or a virus scanner may hold any
// file for a moment. The errors for that may also be lasting, so the wait is short.
func whileBusy(try func() error) error {
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		err := try()
		busy := errors.Is(err, syscall.ERROR_ACCESS_DENIED) || errors.Is(err, errSharingViolation)
		if !busy || time.Now().After(deadline) {
			return err
		}
	}
}
