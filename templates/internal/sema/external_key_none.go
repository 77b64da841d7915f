//go:build sema && sema_interop && !(aix || darwin || dragonfly || freebsd || linux || netbsd || openbsd || solaris)

package sema

import (
	"errors"
	"fmt"
	"runtime"
)

func externalKey(string, byte) (uint32, error) {
	return 0, fmt.Errorf("%w: no ftok is known for %s; pass the key itself", errors.ErrUnsupported, runtime.GOOS)
}
