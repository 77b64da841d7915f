//go:build unix && sema_permits && sema

package sema

import (
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
)

// fcntlGetOpenFileLock is F_OFD_GETLK. It is used where F_OFD_SETLK is.
var fcntlGetOpenFileLock = map[string]int{"linux": 36, "android": 36, "darwin": 92}[runtime.GOOS]

// findLock returns the part of r that one other process has locked, and that
// process's ID if the system tells. The range counts from the byte at base.
// If the system cannot answer, it is safest to say that all of r is locked.
func (f *semFile) findLock(base int64, r poolRange) (part poolRange, pid int, found bool) {
	if r.start >= r.end {
		return r, 0, false
	}
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: base + int64(r.start), Len: int64(r.end - r.start)}
	var err error = syscall.EINVAL
	if fcntlSetOpenFileLock != 0 {
		err = syscall.FcntlFlock(f.fd.Fd(), fcntlGetOpenFileLock, &lock)
	}
	if errors.Is(err, syscall.EINVAL) {
		_ = syscall.FcntlFlock(f.fd.Fd(), syscall.F_GETLK, &lock) // If this fails, lock stays as it was.
	}
	if start := lock.Start - base; start > int64(r.start) {
		r.start = int(start)
	}
	if end := lock.Start + lock.Len - base; lock.Len > 0 && end < int64(r.end) { // A length of 0 has no end.
		r.end = int(end)
	}
	return r, int(lock.Pid), lock.Type != syscall.F_UNLCK
}

// raiseDescriptor moves the descriptor to 10 or above, since shell scripts close and
// write to the lower ones. Exec could not: where locks belong to the process, closing
// the old descriptor would drop them.
func (f *semFile) raiseDescriptor() error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for f.fd.Fd() < 10 {
		fd, err := syscall.Dup(int(f.fd.Fd()))
		if err != nil {
			return explainFileError(err)
		}
		syscall.CloseOnExec(fd)
		low := &semFile{fd: f.fd, info: f.info}
		defer low.closeDescriptor()
		f.fd = os.NewFile(uintptr(fd), f.path)
	}
	return nil
}

func (p *Pool) exec(path string, argv, env []string) error {
	s := p.impl
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.use.state(); err != nil {
		return err
	}
	// The waiters end with the program, but their seat's lock would not.
	s.leaveSeat(true)
	defer s.serve()

	syscall.ForkLock.Lock() // No child that another goroutine starts may inherit the descriptors.
	defer syscall.ForkLock.Unlock()
	semProcessLocks.Lock()
	defer semProcessLocks.Unlock()
	files := []*semFile{s.file}
	for f := range semProcessLocks.parked {
		if os.SameFile(f.info, s.file.info) {
			files = append(files, f)
		}
	}
	for _, f := range files {
		// Neither call can fail on an open file. The nil stands for no flags.
		_, _ = f.fd.Seek(0, io.SeekEnd) // A stray write then spares the pool's memory.
		_ = syscall.FcntlFlock(f.fd.Fd(), syscall.F_SETFD, nil)
		defer syscall.CloseOnExec(int(f.fd.Fd()))
	}
	return &os.PathError{Op: "exec", Path: path, Err: syscall.Exec(path, argv, env)}
}
