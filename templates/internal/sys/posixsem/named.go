//go:build unix

package posixsem

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sys"
)

// On illumos a second sem_open of a name gives the same address, and the first sem_close
// unmaps it. Solaris and AIX are taken to be alike. So there the opens are counted here.
var (
	opensMu sync.Mutex
	opens   = map[string]map[uintptr]int{"aix": {}, "illumos": {}, "solaris": {}}[runtime.GOOS]
)

// Close undoes one call of Open.
func Close(calls NamedCalls, sem uintptr) {
	if opens != nil {
		opensMu.Lock()
		defer opensMu.Unlock()
		if opens[sem]--; opens[sem] > 0 {
			return
		}
		delete(opens, sem)
	}
	calls.Close(sem)
}

// Open takes only O_CREAT and O_EXCL: the BSDs refuse any other flag.
func Open(calls NamedCalls, name string, flags int, mode fs.FileMode, value int) (sem uintptr, errno syscall.Errno) {
	if runtime.GOOS == "darwin" || runtime.GOOS == "ios" { // There a sem_t * is a descriptor, which a child would inherit.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		defer func() {
			if errno == 0 {
				syscall.CloseOnExec(int(sem))
			}
		}()
	}
	if opens != nil {
		opensMu.Lock()
		defer opensMu.Unlock()
		defer func() {
			if errno == 0 {
				opens[sem]++
			}
		}()
	}
	errno = sys.RetryEINTR(func() syscall.Errno {
		sem, errno = calls.Open(append([]byte(name), 0), flags, uint32(mode), value)
		return errno
	})
	return sem, errno
}

// ExplainOpen names the limit behind a failure of sem_open.
func ExplainOpen(errno syscall.Errno) error {
	err := sys.Error("sem_open", errno)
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
	return fmt.Errorf("%w: %w: %s", base.ErrExhausted, err, limit)
}

// Chmod undoes the umask, which sem_open applies and which cannot be lifted for one thread alone.
func Chmod(calls Calls, name string, mode fs.FileMode) error {
	if file := BackingFile(name, calls.Library()); file != "" {
		if err := os.Chmod(file, mode); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// BackingFile returns where the given C library keeps a semaphore, if in a file.
func BackingFile(name, libc string) string {
	name = strings.TrimLeft(name, "/") // The file's name lacks the leading slash.
	switch runtime.GOOS {
	case "linux":
		if libc == "glibc" {
			return "/dev/shm/sem." + name
		}
		return "/dev/shm/" + name
	case "freebsd":
		return "/tmp/SEMD" + name
	case "dragonfly":
		return "/var/run/sem/" + name
	case "solaris", "illumos":
		return "/tmp/.SEMD" + name
	}
	return ""
}
