//go:build sema && sema_operator && sema_permits

package sema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
)

// A set may have been made with a C library that no program here is built with:
// a kit has no cgo, and a machine with glibc can hold sets made with musl. On
// Linux such semaphores are only files, so they can be read and removed as files.

// libc returns the C library that made a POSIX set on Linux, or "" for any other set.
func (h *semHeader) libc() string {
	if words := strings.Fields(h.abi()); len(words) == 5 && words[3] == "linux" && runtime.GOOS == "linux" {
		return words[1]
	}
	return ""
}

// checkOther is checkAlive for another back end's set.
func checkOther(f *semFile) error {
	var word [4]byte
	_, err := f.fd.ReadAt(word[:], semRemovedOffset)
	switch {
	case err != nil:
		return err
	case f.kind() != "unnamed" && f.libc() == "":
		return fmt.Errorf("%w: nothing here can reach semaphores made for %q; a kit built with --cgo on that system can", ErrMismatch, f.abi())
	case f.kind() == "named":
		_, err = os.Lstat(f.otherFile(0))
	}
	missing := errors.Is(err, fs.ErrNotExist)
	_, noShm := os.Stat("/dev/shm")
	switch {
	case f.changedOwner() && !missing:
		return f.errChangedOwner()
	case word != [4]byte{}:
		return ErrRemoved
	case missing && (noShm != nil || !f.tryLockExclusive()):
		return errSemHidden()
	case missing, f.predatesBoot() && f.tryLockExclusive():
		return f.noun.gone()
	}
	return err
}

func describeOther(f *semFile, all []SemaphoreDescription) error {
	alive := checkOther(f)
	f.dropUser()
	for i := range all {
		var state [8]byte
		var err error
		if f.kind() == "unnamed" {
			all[i].Offset = int64(semHeaderSize + i*semLineSize)
			_, err = f.fd.ReadAt(state[:], all[i].Offset)
		} else if f.libc() != "" {
			all[i].Name = f.posixName(i)
			err = readStart(f.otherFile(i), state[:])
		}
		if alive == nil && err == nil {
			all[i].Count = countIn(state, f.abi())
		}
	}
	return alive
}

func readStart(path string, start []byte) error {
	fd, err := openNoFollow(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = fd.Close() }() // The file was only read.
	_, err = io.ReadFull(fd, start)
	return err
}

// countIn reads the count from the start of a sem_t, if its layout is a known one.
// The layouts are from glibc's sysdeps/nptl/internaltypes.h and musl's src/thread/sem_getvalue.c.
func countIn(state [8]byte, abi string) *int {
	var order binary.ByteOrder = binary.LittleEndian
	if strings.HasSuffix(abi, " be") {
		order = binary.BigEndian
	}
	var n int
	switch {
	case strings.Contains(abi, " glibc 64-bit "):
		n = int(uint32(order.Uint64(state[:])))
	case strings.Contains(abi, " glibc 32-bit "):
		n = int(order.Uint32(state[:]) >> 1)
	case strings.Contains(abi, " musl "): // It marks waiters with a negative count.
		n = max(int(int32(order.Uint32(state[:]))), 0)
	default:
		return nil
	}
	return &n
}

// removeOther is semUse.destroy for another back end's set.
func removeOther(path, draft string) error {
	f, err := readSemFile(semSetNoun, path, os.O_RDWR)
	if err != nil {
		return err
	}
	defer f.release()
	unlock, err := f.lockAt(path)
	if err != nil {
		return err
	}
	defer unlock()
	if !f.isMine() && currentUser() != 0 {
		return f.errNotMine()
	}
	if err := checkOther(f); err != nil && !errors.Is(err, ErrRemoved) {
		return err
	}
	if err := checkDeletable(path, draft); err != nil {
		return err
	}
	if err := f.mapMemory(semHeaderSize); err != nil {
		return err
	}
	f.removed.Load().CompareAndSwap(0, semRemoved)
	for i := 0; i < int(f.Len) && f.kind() == "named" && !f.changedOwner(); i++ {
		if err := os.Remove(f.otherFile(i)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return withoutPath(deleteFile(f.path))
}

func (h *semHeader) otherFile(i int) string { return backingFile(h.posixName(i), h.libc()) }
