//go:build unix

package pool

import (
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/file"
)

// getOpenFileLock is F_OFD_GETLK. It is used where F_OFD_SETLK is.
var getOpenFileLock = map[string]int{"linux": 36, "android": 36, "darwin": 92}[runtime.GOOS]

type unix struct{}

func init() { system = unix{} }

func (unix) findLock(f *file.File, from int64, r span) (part span, pid int, found bool) {
	if r.start >= r.end {
		return r, 0, false
	}
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: from + int64(r.start), Len: int64(r.end - r.start)}
	var err error = syscall.EINVAL
	if file.SetOpenFileLock != 0 {
		err = syscall.FcntlFlock(f.FD.Fd(), getOpenFileLock, &lock)
	}
	if errors.Is(err, syscall.EINVAL) {
		_ = syscall.FcntlFlock(f.FD.Fd(), syscall.F_GETLK, &lock) // If this fails, lock stays as it was.
	}
	if start := lock.Start - from; start > int64(r.start) {
		r.start = int(start)
	}
	if end := lock.Start + lock.Len - from; lock.Len > 0 && end < int64(r.end) { // A length of 0 has no end.
		r.end = int(end)
	}
	return r, int(lock.Pid), lock.Type != syscall.F_UNLCK
}

// raised moves a descriptor to 10 or above, since shell scripts close and write to the
// lower ones. Exec could not move the pool's own: where locks belong to the process,
// closing the old descriptor would drop them.
func (unix) raised(fd *os.File, closeLow func(*os.File)) (*os.File, error) {
	for fd.Fd() < lowestKept {
		higher, err := duplicate(int(fd.Fd()))
		if err != nil {
			return fd, file.Sys.Explain(err)
		}
		defer closeLow(fd)
		fd = os.NewFile(uintptr(higher), fd.Name())
	}
	return fd, nil
}

const lowestKept = 10

// duplicate returns a copy that is closed on exec. Linux has a quicker way, which skips the low numbers.
var duplicate = func(fd int) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	other, err := syscall.Dup(fd)
	if err == nil {
		syscall.CloseOnExec(other)
	}
	return other, err
}

func (unix) exec(s *state, path string, argv, env []string) (err error) {
	// Go raises the limit on open files at the start, and gives the original to each program that it runs.
	// Even an Exec that fails puts the original back, and forgets it. Only the first can be undone,
	// so the commonest failure is found beforehand.
	if _, err := os.Stat(path); err != nil {
		return &os.PathError{Op: "exec", Path: path, Err: errors.Unwrap(err)}
	}
	for _, n := range s.names {
		if n.folder != nil {
			if n.folder, err = system.raised(n.folder, func(low *os.File) { _ = low.Close() }); err != nil {
				return err
			}
		}
	}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) }() // The process has just had this limit.
	}
	syscall.ForkLock.Lock() // No child that another goroutine starts may inherit the descriptors.
	defer syscall.ForkLock.Unlock()
	if len(s.held) == 0 { // The new program has no permit, and must not seem to have one.
		return execKeeping(nil, path, argv, env)
	}
	s.file.HoldDescriptors(func(all []*os.File) { err = execKeeping(append(all, s.lockedFolders()...), path, argv, env) })
	return err
}

func execKeeping(kept []*os.File, path string, argv, env []string) error {
	for _, fd := range kept {
		_, _ = fd.Seek(0, io.SeekEnd) // A stray write then spares the pool's memory. A folder may refuse.
		// The nil stands for no flags.
		if err := syscall.FcntlFlock(fd.Fd(), syscall.F_SETFD, nil); err != nil {
			return os.NewSyscallError("fcntl", err)
		}
		defer syscall.CloseOnExec(int(fd.Fd()))
	}
	return &os.PathError{Op: "exec", Path: path, Err: syscall.Exec(path, argv, env)}
}
