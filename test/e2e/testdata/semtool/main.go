// Semtool uses a generated package, as a user's program would.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"user/sema"
)

func main() {
	n, _ := strconv.Atoi(os.Args[len(os.Args)-1])
	if err := run(os.Args[1], os.Args[2], n); err != nil {
		fmt.Println("exhausted:", errors.Is(err, sema.ErrExhausted), "mismatch:", errors.Is(err, sema.ErrMismatch), "unsupported:", errors.Is(err, errors.ErrUnsupported))
		fmt.Println(err)
		os.Exit(1)
	}
}

func run(command, path string, n int) error {
	switch command {
	case "create":
		_, err := sema.Create(path, sema.Config{Len: n})
		fmt.Println(sema.Kind, sema.Via, sema.MaxLen)
		return err
	case "remove":
		return sema.Remove(path)
	case "race":
		return race(path, n)
	case "costs":
		return costs(path, n)
	}
	set, err := sema.Open(path)
	switch {
	case err != nil:
		return err
	case command == "post":
		return set.At(0).Post()
	case command == "crowd": // Semaphore 0 is waited on last, when no thread is left.
		for i := 1; i < set.Len(); i++ {
			go set.At(i).Wait(context.Background())
		}
		time.Sleep(100 * time.Millisecond)
		fallthrough
	case command == "wait":
		fmt.Println("waiting")
		return set.At(0).Wait(context.Background())
	}
	return count(set.At(0), path, n)
}

// race has 8 processes each add n to a counter, and prints the total.
func race(path string, n int) error {
	set, err := sema.Create(path, sema.Config{})
	if err = errors.Join(err, os.WriteFile(path+".total", make([]byte, 4), 0o600)); err != nil {
		return err
	}
	var workers []*exec.Cmd
	for i := 0; i < 8; i++ {
		workers = append(workers, exec.Command(os.Args[0], "count", path, strconv.Itoa(n)))
		err = errors.Join(err, workers[i].Start())
	}
	err = errors.Join(err, set.At(0).Post())
	for _, w := range workers {
		err = errors.Join(err, w.Wait())
	}
	fmt.Println(sema.Kind, sema.Via, *total(path))
	return errors.Join(err, sema.Remove(path))
}

func total(path string) *uint32 {
	f, _ := os.OpenFile(path+".total", os.O_RDWR, 0)
	mem, _ := syscall.Mmap(int(f.Fd()), 0, 4, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return (*uint32)(unsafe.Pointer(&mem[0]))
}

func count(lock *sema.Semaphore, path string, n int) (err error) {
	for sum := total(path); n > 0 && err == nil; n-- {
		if err = lock.Wait(context.Background()); err == nil {
			was := *sum
			syscall.Getppid() // This gives another process time to get in, if it can.
			*sum = was + 1
			err = lock.Post()
		}
	}
	return err
}

// costs prints the descriptors, mappings and System V sets that /proc shows a set to add.
func costs(path string, n int) error {
	read := func() (int, int, int) {
		fds, _ := os.ReadDir("/proc/self/fd")
		maps, _ := os.ReadFile("/proc/self/maps")
		sets, _ := os.ReadFile("/proc/sysvipc/sem")
		return len(fds), strings.Count(string(maps), " /"), strings.Count(string(sets), "\n")
	}
	read() // The first read starts the runtime's poller.
	fds, maps, sets := read()
	set, err := sema.Create(path, sema.Config{Len: n})
	if err != nil {
		return err
	}
	fdsNow, mapsNow, setsNow := read()
	fmt.Println(fdsNow-fds, mapsNow-maps, setsNow-sets)
	return errors.Join(sema.Remove(path), set.Close())
}
