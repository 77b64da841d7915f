//go:build unix

// Package posixnamed is the back end for named POSIX semaphores: one sem_open for each.
package posixnamed

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys"
	"github.com/semaconf/semaconf/templates/internal/sys/posixsem"
)

// MaxValue is the highest count.
const MaxValue = set.MaxValue

// Backend implements [set.Backend].
type Backend struct{ Calls posixsem.NamedCalls }

func (b Backend) Traits() set.Traits {
	return set.Traits{
		ABI:       "named " + posixsem.ABI(b.Calls),
		MaxValue:  MaxValue,
		TimedWait: posixsem.HasTimedWait,
		StateSize: b.Calls.Size(),
		Home:      b.home(),
	}
}

// home returns the folder in which the C library keeps semaphores, if it has one.
func (b Backend) home() string {
	dir, _ := filepath.Split(posixsem.BackingFile("/name", b.Calls.Library()))
	return dir
}

// Name returns the name of semaphore i. It has 14 bytes, the most that old NetBSD
// allows. The maker is hashed into it, so that a user cannot write a header which
// names another user's semaphores.
func Name(f *file.File, i int) string {
	sum := sha256.Sum256([]byte(fmt.Sprint(f.Token, f.Maker, i)))
	return "/" + base32.StdEncoding.EncodeToString(sum[:10])[:13]
}

func (b Backend) Create(s *set.Set) (err error) {
	made := 0
	defer func() {
		for i := 0; i < made && err != nil; i++ {
			_ = b.unlink(Name(s.File, i)) // The earlier error is the one to report.
		}
	}()
	for i := range s.Sems {
		name := Name(s.File, i)
		sem, errno := posixsem.Open(b.Calls, name, syscall.O_CREAT|syscall.O_EXCL, s.Config.Mode, s.Config.ValueAt(i))
		if errno != 0 {
			return posixsem.ExplainOpen(errno)
		}
		s.Sems[i].Handle = b.adopt(sem, name)
		made++
		if err := posixsem.Chmod(b.Calls, name, s.Config.Mode); err != nil {
			return err
		}
	}
	return nil
}

func (b Backend) Open(s *set.Set) error {
	for i := range s.Sems {
		name := Name(s.File, i)
		sem, errno := posixsem.Open(b.Calls, name, 0, 0, 0)
		if errno != 0 {
			return b.explainMissing(errno)
		}
		s.Sems[i].Handle = b.adopt(sem, name)
	}
	return nil
}

// Find asks by name, since an open semaphore outlives its name.
func (b Backend) Find(f *file.File, i int) error {
	sem, errno := posixsem.Open(b.Calls, Name(f, i), 0, 0, 0)
	if errno != 0 {
		return b.explainMissing(errno)
	}
	posixsem.Close(b.Calls, sem)
	return nil
}

// explainMissing is for a failure to open a semaphore that should exist. If the
// folder for semaphores is missing too, that says nothing about the set.
func (b Backend) explainMissing(errno syscall.Errno) error {
	if errno != syscall.ENOENT {
		return posixsem.ExplainOpen(errno)
	}
	if dir := b.home(); dir != "" {
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("%w: named semaphores are kept in %s, which cannot be reached from here", base.ErrMismatch, dir)
		}
	}
	return set.Noun.Gone()
}

func (b Backend) Destroy(f *file.File, _ bool) error {
	for i := 0; i < int(f.Len); i++ {
		if err := b.unlink(Name(f, i)); err != nil {
			return err
		}
	}
	return nil
}

func (b Backend) unlink(name string) error {
	if errno := b.Calls.Unlink(append([]byte(name), 0)); errno != syscall.ENOENT {
		return sys.Error("sem_unlink", errno)
	}
	return nil
}

type handle struct {
	posixsem.Sem
	name    string
	release func()
}

// adopt takes charge of a semaphore that sem_open has returned.
//
// Each call of glibc's sem_close visits every open semaphore, so closing a long
// set would take quadratic time. There the semaphore's file is mapped a second
// time and glibc's own mapping is closed at once.
func (b Backend) adopt(sem uintptr, name string) *handle {
	h := &handle{Sem: posixsem.Sem{Calls: b.Calls, Addr: sem}, name: name, release: func() { posixsem.Close(b.Calls, sem) }}
	if b.Calls.Library() != "glibc" {
		return h
	}
	fd, err := syscall.Open(posixsem.BackingFile(name, "glibc"), syscall.O_RDWR|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if err != nil {
		return h
	}
	defer func() { _ = syscall.Close(fd) }() // The mapping outlives the descriptor.
	if mem, err := syscall.Mmap(fd, 0, b.Calls.Size(), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED); err == nil {
		h.release()
		h.Addr, h.release = uintptr(unsafe.Pointer(&mem[0])), func() { file.Sys.Unmap(mem) }
	}
	return h
}

func (h *handle) Zero() error             { return set.Drain(h) }
func (h *handle) Identity() base.Identity { return base.Identity{Name: h.name} }
func (h *handle) Close()                  { h.release() }
