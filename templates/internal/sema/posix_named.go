//go:build unix && sema_named

package sema

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"unsafe"
)

// Named POSIX semaphores: one sem_open for each. C libraries differ in where
// and how they keep them, so the ABI names the library.

const backendKind = "named"

type semHandle struct {
	posixSem
	mem []byte // the mapping that sem points into, if adopt made one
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
		if err := chmodNamed(name, c.Mode); err != nil {
			return err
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
