package file

import (
	"errors"
	"os"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/wait"
)

func init() { setUse = flock }

// flock does nothing where a file system has no such call. The file then behaves as on other systems.
func flock(f *File, how useKind) error {
	call := [...]int{noUse: syscall.LOCK_UN, sharedUse: syscall.LOCK_SH, soleUse: syscall.LOCK_EX}[how]
	switch err := syscall.Flock(int(f.FD.Fd()), call|syscall.LOCK_NB); {
	case err == nil, errors.Is(err, errors.ErrUnsupported):
		return nil
	case errors.Is(err, syscall.EWOULDBLOCK), errors.Is(err, syscall.EINTR):
		return wait.For("the program that has locked %s with flock", f.Path)
	default:
		return Sys.Explain(os.NewSyscallError("flock", err))
	}
}
