//go:build unix && sema_named

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"
)

// Named POSIX semaphores: one sem_open for each. C libraries differ in where
// and how they keep them, so the ABI names the library.

const backendKind = "named"

type semHandle struct {
	sem uintptr // a sem_t *, which on Darwin is really a descriptor
	mem []byte  // the mapping that sem points into, if adopt made one
}

func backendABI() string {
	return "named " + libcName() + " " + strconv.Itoa(strconv.IntSize) + "-bit"
}

func backendSlotSize() int { return pollSlotSize() }

func (s *semState) identity() Identity { return Identity{Name: s.set.file.posixName(s.index)} }

// findObject asks by name, since an open semaphore outlives its name.
func findObject(f *semFile, i int) error {
	sem, errno := openNamed(f.posixName(i), 0, 0, 0)
	if errno != 0 {
		return explainMissing(errno)
	}
	semClose(sem)
	return nil
}

// explainMissing is for a failure to open a semaphore that should exist. If the
// folder for semaphores is missing too, that says nothing about the set.
func explainMissing(errno syscall.Errno) error {
	if errno != syscall.ENOENT {
		return explainSemOpen(errno)
	}
	if dir := objectHome(); dir != "" {
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("%w: named semaphores are kept in %s, which cannot be reached from here", ErrMismatch, dir)
		}
	}
	return semSetNoun.gone()
}

// objectHome returns the folder in which the C library keeps semaphores, if it has one.
func objectHome() string {
	dir, _ := filepath.Split(backingFile("/name", libcName()))
	return dir
}

// adopt takes charge of a semaphore that sem_open has returned.
//
// Each call of glibc's sem_close visits every open semaphore, so closing a long
// set would take quadratic time. There the semaphore's file is mapped a second
// time and glibc's own mapping is closed at once.
func (h *semHandle) adopt(sem uintptr, name string) {
	h.sem = sem
	if libcName() != "glibc" {
		return
	}
	fd, err := syscall.Open(backingFile(name, libcName()), syscall.O_RDWR|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = syscall.Close(fd) }() // The mapping outlives the descriptor.
	if h.mem, err = syscall.Mmap(fd, 0, backendStateSize(), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED); err == nil {
		h.sem = uintptr(unsafe.Pointer(&h.mem[0]))
		semClose(sem)
	}
}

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

func unlinkNamed(name string) error {
	if errno := semUnlink(append([]byte(name), 0)); errno != syscall.ENOENT {
		return callError("sem_unlink", errno)
	}
	return nil
}

func createHandles(f *semFile, sems []semState, c Config) (err error) {
	made := 0
	defer func() {
		if err != nil {
			closeHandles(sems[:made])
			for i := 0; i < made; i++ {
				_ = unlinkNamed(f.posixName(i)) // The earlier error is the one to report.
			}
		}
	}()
	for i := range sems {
		name := f.posixName(i)
		sem, errno := openNamed(name, syscall.O_CREAT|syscall.O_EXCL, c.Mode, c.Value)
		if errno != 0 {
			return explainSemOpen(errno)
		}
		sems[i].adopt(sem, name)
		made++
		// sem_open applies the umask, which cannot be lifted for one thread alone.
		if file := backingFile(name, libcName()); file != "" {
			if err := os.Chmod(file, c.Mode); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func openHandles(f *semFile, sems []semState) error {
	for i := range sems {
		sem, errno := openNamed(f.posixName(i), 0, 0, 0)
		if errno != 0 {
			closeHandles(sems[:i])
			return explainMissing(errno)
		}
		sems[i].adopt(sem, f.posixName(i))
	}
	return nil
}

func closeHandles(sems []semState) {
	for i := range sems {
		if h := &sems[i]; h.mem != nil {
			unmapShared(h.mem)
		} else {
			semClose(h.sem)
		}
	}
}

func destroyObjects(f *semFile, _ bool) error {
	for i := 0; i < int(f.Len); i++ {
		if err := unlinkNamed(f.posixName(i)); err != nil {
			return err
		}
	}
	return nil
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
