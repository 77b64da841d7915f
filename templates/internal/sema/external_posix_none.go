//go:build sema && sema_interop && unix && !(linux && !android && (amd64 || arm64 || loong64 || mips64 || mips64le || ppc64 || ppc64le || riscv64 || s390x) && !sema_interop_libc) && !(aix || darwin || openbsd || solaris || (unix && cgo && sema_interop_libc))

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
)

// This build has no route to POSIX semaphores.

func errNoPOSIXRoute() error {
	return fmt.Errorf("%w: this build reaches POSIX semaphores on %s/%s only through the C library; "+
		"generate with --interop=libc, and build with CGO_ENABLED=1 and a C compiler", errors.ErrUnsupported, runtime.GOOS, runtime.GOARCH)
}

func (*externalState) openNamed(string) error                     { return errNoPOSIXRoute() }
func (*externalState) createNamed(string, int, fs.FileMode) error { return errNoPOSIXRoute() }
func removeExternalName(string) error                             { return errNoPOSIXRoute() }
func (*externalState) openUnnamed([]byte) error                   { return errNoPOSIXRoute() }
func (*externalState) initUnnamed([]byte, int) error              { return errNoPOSIXRoute() }
