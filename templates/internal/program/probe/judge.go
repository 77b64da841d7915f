//go:build unix || windows

package probe

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/base"
)

// A failure is a verdict other than "works".
type failure struct {
	verdict, errno, detail string
	lacks                  string // "shm" or "room", if one of those is what the machine is short of
}

func (f *failure) Error() string { return f.detail }

func broken(format string, args ...any) error {
	return &failure{verdict: "broken", detail: fmt.Sprintf(format, args...)}
}

// judge gives the verdict "unsupported" only if a semaphore call itself said so.
// Any other error may come from this machine's state, and so gives "blocked".
func judge(kind string, err error) *failure {
	var f *failure
	if errors.As(err, &f) {
		return f
	}
	f = &failure{verdict: "blocked", errno: errnoName(err), detail: err.Error()}
	var path *os.PathError
	if errors.As(err, &path) && path.Error() == f.detail {
		f.detail = path.Err.Error() // The path is temporary, so it would tell the user nothing.
	}
	var call *os.SyscallError
	isCall := errors.As(err, &call)
	if errors.Is(err, base.ErrExhausted) {
		f.lacks = "room"
	}
	if isCall && call.Syscall == "sem_open" && runtime.GOOS == "linux" && slices.Contains(shmErrors, call.Err) {
		f.lacks = "shm"
	}
	if !errors.Is(err, errors.ErrUnsupported) || !isCall || call.Syscall == "mmap" || call.Syscall == "fcntl" {
		return f
	}
	// Older glibc says ENOSYS when it cannot find its tmpfs.
	if kind == "named" && runtime.GOOS == "linux" {
		if _, err := os.Stat("/dev/shm/."); err != nil {
			f.lacks = "shm"
			f.detail += ": named semaphores need a writable tmpfs mounted on /dev/shm"
			return f
		}
	}
	f.verdict = "unsupported"
	return f
}

// shmErrors are what Linux's sem_open gives when /dev/shm is missing, closed or full.
var shmErrors = []error{syscall.ENOENT, syscall.ENOTDIR, syscall.EROFS, syscall.EACCES, syscall.ENOSPC}

// ENOTSUP comes first because some systems give EOPNOTSUPP the same number.
var errnoNames = []struct {
	errno syscall.Errno
	name  string
}{
	{syscall.ENOTSUP, "ENOTSUP"}, {syscall.EOPNOTSUPP, "EOPNOTSUPP"}, {syscall.E2BIG, "E2BIG"},
	{syscall.EACCES, "EACCES"}, {syscall.EAGAIN, "EAGAIN"}, {syscall.EBADF, "EBADF"},
	{syscall.EBUSY, "EBUSY"}, {syscall.EDEADLK, "EDEADLK"}, {syscall.EDQUOT, "EDQUOT"},
	{syscall.EEXIST, "EEXIST"}, {syscall.EFAULT, "EFAULT"}, {syscall.EFBIG, "EFBIG"},
	{syscall.EIDRM, "EIDRM"}, {syscall.EINTR, "EINTR"}, {syscall.EINVAL, "EINVAL"},
	{syscall.EIO, "EIO"}, {syscall.EMFILE, "EMFILE"}, {syscall.ENAMETOOLONG, "ENAMETOOLONG"},
	{syscall.ENFILE, "ENFILE"}, {syscall.ENODEV, "ENODEV"}, {syscall.ENOENT, "ENOENT"},
	{syscall.ENOEXEC, "ENOEXEC"}, {syscall.ENOLCK, "ENOLCK"}, {syscall.ENOMEM, "ENOMEM"},
	{syscall.ENOSPC, "ENOSPC"}, {syscall.ENOSYS, "ENOSYS"}, {syscall.ENOTDIR, "ENOTDIR"},
	{syscall.EOVERFLOW, "EOVERFLOW"}, {syscall.EPERM, "EPERM"}, {syscall.ERANGE, "ERANGE"},
	{syscall.EROFS, "EROFS"}, {syscall.ETIMEDOUT, "ETIMEDOUT"},
}

func errnoName(err error) string {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return ""
	}
	for _, e := range errnoNames {
		if e.errno == errno {
			return e.name
		}
	}
	return fmt.Sprintf("E%d", int(errno))
}
