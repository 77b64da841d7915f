//go:build linux

// Interop copies to standard output what a C program puts in a ring buffer in
// shared memory. It uses that program's own sem_t's, with no cgo. See README.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	sema "github.com/semaconf/semaconf/generated"
)

// A ring is the struct of that name in producer/producer.c, as 64-bit Linux lays it out.
type ring struct {
	empty [32]byte // a sem_t that counts the slots that the producer may fill
	full  [32]byte // a sem_t that counts the slots that the consumer may read
	slots [16]struct {
		length uint32 // 0 marks the end of the input
		data   [252]byte
	}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: interop /NAME")
	}
	r, err := mapRing(os.Args[1])
	if err == nil {
		err = r.copyTo(context.Background(), os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// mapRing maps the memory that shm_open made, for as long as this program runs.
func mapRing(name string) (*ring, error) {
	const size = int64(unsafe.Sizeof(ring{}))
	file, err := os.OpenFile(filepath.Join("/dev/shm", name), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // The mapping outlives the descriptor.
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() != size {
		return nil, fmt.Errorf("%s has %d bytes, and a ring has %d", file.Name(), info.Size(), size)
	}
	mem, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return (*ring)(unsafe.Pointer(&mem[0])), nil
}

// copyTo writes out each slot as the producer fills it, until the input ends.
func (r *ring) copyTo(ctx context.Context, out io.Writer) (err error) {
	empty, err := sema.OpenUnnamed(r.empty[:])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, empty.Close()) }()
	full, err := sema.OpenUnnamed(r.full[:])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, full.Close()) }()

	for i := 0; ; i = (i + 1) % len(r.slots) {
		if err := full.Wait(ctx); err != nil {
			return err
		}
		slot := &r.slots[i]
		if slot.length == 0 {
			return empty.Post()
		}
		if _, err := out.Write(slot.data[:slot.length]); err != nil {
			return err
		}
		if err := empty.Post(); err != nil {
			return err
		}
	}
}
