package glibc

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/external"
	"github.com/semaconf/semaconf/templates/internal/file"
)

const (
	folder  = "/dev/shm/"
	useLibc = "generate with --interop=libc, and build with the C library that the other program uses"
)

// Route implements [external.POSIX].
type Route struct{}

func (Route) OpenUnnamed(mem []byte) (*external.Sem, error) {
	start, err := external.SemIn(mem, size)
	if err != nil {
		return nil, err
	}
	g := (*semT)(start)
	if g.sharing.Load() != shared || uint32(g.data.Load()) > math.MaxInt32 {
		return nil, external.Noun.Mismatch("it is not marked as 64-bit glibc marks a shared one: the offset is wrong, sem_init has not run yet "+
			"or was given a pshared of 0, or it is musl's or a 32-bit program's; for those two, %s", useLibc)
	}
	return &external.Sem{Object: g, Interruptible: true}, nil
}

func (r Route) InitUnnamed(mem []byte, value int) (*external.Sem, error) {
	if err := checkMachine(); err != nil {
		return nil, err
	}
	if start, err := external.SemIn(mem, size); err == nil { // Otherwise OpenUnnamed says what is wrong.
		(*semT)(start).data.Store(uint64(value))
		(*semT)(start).sharing.Store(shared)
	}
	return r.OpenUnnamed(mem)
}

// checkMachine fails where programs use musl, and so could not share what this route makes.
// Such a machine may have a stand-in for glibc's loader, so the shell is asked too.
func checkMachine() error {
	has := func(pattern string) bool {
		loaders, _ := filepath.Glob(pattern) // It fails only for a bad pattern.
		for _, loader := range loaders {
			if _, err := os.Stat(loader); err == nil {
				return true
			}
		}
		return false
	}
	if !has("/lib/ld-musl-*") {
		return nil
	}
	start := make([]byte, 1024) // A program names its loader just after its headers.
	if shell, err := os.Open("/bin/sh"); err == nil {
		_, _ = shell.Read(start) // What cannot be read names nothing.
		_ = shell.Close()
	}
	if !bytes.Contains(start, []byte("/ld-musl-")) && (has("/lib*/ld-linux*") || has("/lib*/ld64.so*") || has("/lib64/ld.so.1")) {
		return nil
	}
	return fmt.Errorf("%w: this machine's programs use musl, and could not share a semaphore that is made as glibc's are; %s", errors.ErrUnsupported, useLibc)
}

// pathOf returns the file that holds a named semaphore. It fails if only musl has a semaphore
// of that name. musl's files have no prefix. Nor do those of shm_open, but their size is seldom the same.
func pathOf(name string) (string, error) {
	name = strings.TrimLeft(name, "/")
	path := folder + "sem." + name
	_, err := os.Lstat(path)
	if errors.Is(err, syscall.ENAMETOOLONG) {
		return "", fmt.Errorf("%w: %w", fs.ErrInvalid, syscall.ENAMETOOLONG)
	}
	if musl, _ := os.Lstat(folder + name); errors.Is(err, fs.ErrNotExist) && musl != nil && musl.Size() == int64(size) && musl.Mode().IsRegular() {
		return "", external.Noun.Mismatch("glibc has none of that name, but %s seems to be musl's; %s", folder+name, useLibc)
	}
	return path, nil
}

func (r Route) OpenNamed(name string) (*external.Sem, error) {
	path, err := pathOf(name)
	if err != nil {
		return nil, err
	}
	fd, err := file.Sys.Open(path, os.O_RDWR)
	if err != nil {
		return nil, file.ExplainOpenError(external.Noun, path, file.Sys.Explain(err))
	}
	defer func() { _ = fd.Close() }() // The mapping outlives the descriptor.
	return r.mapNamed(fd)
}

func (r Route) mapNamed(fd *os.File) (*external.Sem, error) {
	if info, err := fd.Stat(); err != nil {
		return nil, base.WithoutPath(err)
	} else if info.Size() != int64(size) {
		return nil, external.Noun.Mismatch("%s has %d bytes, not %d: it is a 32-bit program's, or damaged, or not a semaphore", fd.Name(), info.Size(), size)
	}
	mem, err := file.Sys.Map(fd, size)
	if err != nil {
		return nil, file.Sys.Explain(err)
	}
	s, err := r.OpenUnnamed(mem)
	if err != nil {
		file.Sys.Unmap(mem)
		return nil, err
	}
	s.Release = func() { file.Sys.Unmap(mem) }
	return s, nil
}

// CreateNamed links a finished file into place, as glibc does, so no one sees half of it.
func (r Route) CreateNamed(name string, value int, mode fs.FileMode) (*external.Sem, error) {
	path, err := pathOf(name)
	if err == nil {
		err = checkMachine()
	}
	if err != nil {
		return nil, err
	}
	fd, err := os.CreateTemp(folder, "sem.")
	if err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", folder, file.Sys.Explain(err))
	}
	defer func() { _, _ = fd.Close(), os.Remove(fd.Name()) }() // The mapping outlives both.
	var g semT
	g.data.Store(uint64(value))
	g.sharing.Store(shared)
	_, err = fd.Write(unsafe.Slice((*byte)(unsafe.Pointer(&g)), size))
	if err == nil {
		err = fd.Chmod(mode)
	}
	if err != nil {
		return nil, file.Sys.Explain(err)
	}
	s, err := r.mapNamed(fd)
	if err != nil {
		return nil, err
	}
	if err := os.Link(fd.Name(), path); err != nil {
		s.Release()
		return nil, file.Sys.Explain(errors.Unwrap(err))
	}
	return s, nil
}

func (Route) RemoveNamed(name string) error {
	path, err := pathOf(name)
	if err != nil {
		return err
	}
	return syscall.Unlink(path)
}
