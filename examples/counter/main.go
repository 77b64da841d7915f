// Counter starts eight processes that each add to a number in one file, with a
// semaphore as the lock. Without the lock they would lose each other's updates.
//
//	go run ./examples/counter
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	sema "github.com/semaconf/semaconf/generated"
)

const workers, rounds = 8, 250

func main() {
	var err error
	if len(os.Args) == 2 {
		err = work(os.Args[1])
	} else {
		err = lead()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func lead() (err error) {
	dir, err := os.MkdirTemp("", "counter")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	lock := filepath.Join(dir, "lock")
	set, err := sema.Create(lock, sema.Config{Value: 1})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sema.Remove(lock), set.Close()) }()

	self, err := os.Executable()
	if err != nil {
		return err
	}
	done := make(chan error)
	for range workers {
		cmd := exec.Command(self, dir)
		cmd.Stderr = os.Stderr
		go func() { done <- cmd.Run() }()
	}
	for range workers {
		err = errors.Join(err, <-done)
	}
	total, readErr := os.ReadFile(filepath.Join(dir, "total"))
	fmt.Printf("%d processes counted to %s with %s semaphores via %s\n", workers, total, sema.Kind, sema.Via)
	return errors.Join(err, readErr)
}

func work(dir string) error {
	set, err := sema.Open(filepath.Join(dir, "lock"))
	if err != nil {
		return err
	}
	for range rounds {
		if err := set.At(0).Wait(context.Background()); err != nil {
			return err
		}
		if err := errors.Join(increment(filepath.Join(dir, "total")), set.At(0).Post()); err != nil {
			return err
		}
	}
	return set.Close()
}

func increment(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	total := 0
	_, _ = fmt.Fscan(f, &total) // The file is empty at first.
	_, err = f.WriteAt([]byte(strconv.Itoa(total+1)), 0)
	return errors.Join(err, f.Close())
}
