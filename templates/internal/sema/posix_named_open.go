//go:build unix && (sema_named || (sema && sema_interop && (aix || darwin || openbsd || solaris || (unix && cgo && sema_interop_libc))))

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"syscall"
)

// openNamed takes only O_CREAT and O_EXCL: the BSDs refuse any other flag.
func openNamed(name string, flags int, mode fs.FileMode, value int) (sem uintptr, errno syscall.Errno) {
	if runtime.GOOS == "darwin" || runtime.GOOS == "ios" { // There a sem_t * is a descriptor, which a child would inherit.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		defer func() {
			if errno == 0 {
				syscall.CloseOnExec(int(sem))
			}
		}()
	}
	errno = retryEINTR(func() syscall.Errno {
		sem, errno = semOpen(append([]byte(name), 0), flags, uint32(mode), value)
		return errno
	})
	return sem, errno
}

func explainSemOpen(errno syscall.Errno) error {
	err := callError("sem_open", errno)
	linux := runtime.GOOS == "linux"
	var limit string
	switch {
	case errno == syscall.ENOSPC && linux:
		limit = "this is not the disk: /dev/shm is full; see its size and nr_inodes mount options"
	case errno == syscall.ENOSPC, errno == syscall.ENFILE:
		limit = "this is not the disk: the system's limit on named semaphores or open files is reached (on macOS kern.posix.sem.max, on NetBSD kern.posix.semmax)"
	case errno == syscall.EMFILE:
		limit = "the limit on open files (ulimit -n) or on named semaphores in a process (SEM_NSEMS_MAX, 256 in musl) is reached"
	case errno == syscall.ENOMEM:
		limit = "the limit on memory or mappings (ulimit -v; on Linux, vm.max_map_count) is reached"
	case linux && (errno == syscall.ENOENT || errno == syscall.EROFS || errno == syscall.EACCES || errno == syscall.ENOTDIR):
		return fmt.Errorf("%w: named semaphores need a writable tmpfs mounted on /dev/shm", err)
	default:
		return err
	}
	return fmt.Errorf("%w: %w: %s", ErrExhausted, err, limit)
}

// chmodNamed undoes the umask, which sem_open applies and which cannot be lifted for one thread alone.
func chmodNamed(name string, mode fs.FileMode) error {
	if file := backingFile(name, libcName()); file != "" {
		if err := os.Chmod(file, mode); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
