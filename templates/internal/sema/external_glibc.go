//go:build sema && sema_interop && linux && !android && (amd64 || arm64 || loong64 || mips64 || mips64le || ppc64 || ppc64le || riscv64 || s390x) && !sema_interop_libc

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// POSIX semaphores as 64-bit glibc keeps them, used with no C library. The layout is
// not a promised interface, so "semaconf probe" tries this code against the real one.

// A glibcSem is a sem_t, as in glibc's sysdeps/nptl/internaltypes.h.
//
// A waiter adds itself to the sleepers, and then sleeps on the count unless that is
// positive. A poster raises the count, and wakes one if it saw any sleepers as it did so.
type glibcSem struct {
	data    atomic.Uint64 // the count in the low half, and the sleepers in the high half
	sharing atomic.Uint32
	_       [20]byte
}

const (
	glibcSemSize    = int(unsafe.Sizeof(glibcSem{}))
	glibcOneSleeper = 1 << 32
	glibcShared     = 128 // A private semaphore has 0. To musl they mean the opposite.
	glibcFolder     = "/dev/shm/"

	externalUseLibc = "generate with --interop=libc, and build with the C library that the other program uses"
)

// countWord returns the low half of data, which comes second on a big-endian processor.
func (g *glibcSem) countWord() *atomic.Uint32 {
	one := uint64(1)
	second := (*[2]uint32)(unsafe.Pointer(&one))[1]
	return &(*[2]atomic.Uint32)(unsafe.Pointer(&g.data))[second]
}

func (g *glibcSem) take() (bool, error) {
	for data := g.data.Load(); uint32(data) != 0; data = g.data.Load() {
		if g.data.CompareAndSwap(data, data-1) {
			return true, nil
		}
	}
	return false, nil
}

func (g *glibcSem) sysSleep(limit time.Duration) (taken bool, err error) {
	if uint32(g.data.Add(glibcOneSleeper)) == 0 {
		err = futexWait(g.countWord(), 0, limit)
	}
	if err == nil {
		taken, _ = g.take()
	}
	// A C waiter sleeps with no time limit, so a wake-up that may have been meant for us is passed on.
	if data := g.data.Add(^uint64(glibcOneSleeper - 1)); !taken && uint32(data) != 0 && data >= glibcOneSleeper {
		futexWake(g.countWord(), 1)
	}
	return taken, err
}

func (g *glibcSem) raise() error {
	for data := g.data.Load(); uint32(data) < math.MaxInt32; data = g.data.Load() {
		if g.data.CompareAndSwap(data, data+1) {
			if data >= glibcOneSleeper {
				futexWake(g.countWord(), 1)
			}
			return nil
		}
	}
	return ErrOverflow
}

func (g *glibcSem) count() (int, error) { return int(uint32(g.data.Load())), nil }

func (s *externalState) openUnnamed(mem []byte) error {
	start, err := externalSemIn(mem, glibcSemSize)
	if err != nil {
		return err
	}
	g := (*glibcSem)(start)
	if g.sharing.Load() != glibcShared || uint32(g.data.Load()) > math.MaxInt32 {
		return externalNoun.mismatch("it is not marked as 64-bit glibc marks a shared one: the offset is wrong, sem_init has not run yet "+
			"or was given a pshared of 0, or it is musl's or a 32-bit program's; for those two, %s", externalUseLibc)
	}
	s.sem = g
	return nil
}

func (s *externalState) initUnnamed(mem []byte, value int) error {
	if start, err := externalSemIn(mem, glibcSemSize); err == nil { // Otherwise openUnnamed says what is wrong.
		(*glibcSem)(start).data.Store(uint64(value))
		(*glibcSem)(start).sharing.Store(glibcShared)
	}
	return s.openUnnamed(mem)
}

// glibcFile returns the file that holds a named semaphore. It fails if the name is only
// musl's, whose files have no prefix. So have those of shm_open, but seldom the same size.
func glibcFile(name string) (string, error) {
	base := strings.TrimLeft(name, "/")
	file := glibcFolder + "sem." + base
	_, err := os.Lstat(file)
	if errors.Is(err, syscall.ENAMETOOLONG) {
		return "", fmt.Errorf("%w: %w", fs.ErrInvalid, syscall.ENAMETOOLONG)
	}
	if musl, _ := os.Lstat(glibcFolder + base); errors.Is(err, fs.ErrNotExist) && musl != nil && musl.Size() == int64(glibcSemSize) && musl.Mode().IsRegular() {
		return "", externalNoun.mismatch("glibc has none of that name, but %s seems to be musl's; %s", glibcFolder+base, externalUseLibc)
	}
	return file, nil
}

func (s *externalState) openNamed(name string) error {
	file, err := glibcFile(name)
	if err != nil {
		return err
	}
	fd, err := openNoFollow(file, os.O_RDWR)
	if err != nil {
		return externalNoun.explainOpenError(file, explainFileError(err))
	}
	defer func() { _ = fd.Close() }() // The mapping outlives the descriptor.
	return s.mapNamed(fd)
}

func (s *externalState) mapNamed(fd *os.File) error {
	if info, err := fd.Stat(); err != nil {
		return withoutPath(err)
	} else if info.Size() != int64(glibcSemSize) {
		return externalNoun.mismatch("%s has %d bytes, not %d: it is a 32-bit program's, or damaged, or not a semaphore", fd.Name(), info.Size(), glibcSemSize)
	}
	mem, err := mapShared(fd, glibcSemSize)
	if err != nil {
		return explainFileError(err)
	}
	s.release = func() { unmapShared(mem) }
	if err = s.openUnnamed(mem); err != nil {
		s.release()
	}
	return err
}

// createNamed links a finished file into place, as glibc does, so no one sees half of it.
func (s *externalState) createNamed(name string, value int, mode fs.FileMode) error {
	file, err := glibcFile(name)
	if err != nil {
		return err
	}
	fd, err := os.CreateTemp(glibcFolder, "sem.")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", glibcFolder, explainFileError(err))
	}
	defer func() { _, _ = fd.Close(), os.Remove(fd.Name()) }() // The mapping outlives both.
	var g glibcSem
	g.data.Store(uint64(value))
	g.sharing.Store(glibcShared)
	_, err = fd.Write(unsafe.Slice((*byte)(unsafe.Pointer(&g)), glibcSemSize))
	if err == nil {
		err = fd.Chmod(mode)
	}
	if err != nil {
		return explainFileError(err)
	}
	if err := s.mapNamed(fd); err != nil {
		return err
	}
	if err := os.Link(fd.Name(), file); err != nil {
		s.release()
		return explainFileError(errors.Unwrap(err))
	}
	return nil
}

func removeExternalName(name string) error {
	file, err := glibcFile(name)
	if err != nil {
		return err
	}
	return syscall.Unlink(file)
}
