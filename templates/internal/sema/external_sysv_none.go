//go:build sema && sema_interop && !(aix || darwin || dragonfly || freebsd || linux || netbsd || openbsd || solaris || (unix && sema_sysv))

package sema

import (
	"errors"
	"fmt"
	"runtime"
)

func (*externalState) openSysV(uint32, int) error {
	return fmt.Errorf("%w: this build has no System V semaphores on %s; use a named semaphore", errors.ErrUnsupported, runtime.GOOS)
}
