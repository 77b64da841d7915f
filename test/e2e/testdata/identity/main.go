// Identity shares two semaphores with a program in another language. It posts
// to the first, and the peer answers on the second. The peer is told where to
// find them in its arguments.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	sema "github.com/semaconf/semaconf/generated"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: identity PEER-COMMAND...")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

// describe puts a semaphore's identity into words for the peer.
func describe(path string, s *sema.Semaphore) (string, error) {
	switch id := s.Identity(); {
	case id.Name != "":
		return "named:" + id.Name, nil
	case id.Index != 0:
		return fmt.Sprintf("sysv:%d:%d", id.ID, id.Index), nil
	case sema.Via == "libc":
		return fmt.Sprintf("unnamed:%d:%s", id.Offset, path), nil
	}
	return "", errors.New("the futex back end has no sem_t; generate with --via libc or --prefer sysv")
}

func run(peer string, args []string) (err error) {
	path := filepath.Join(os.TempDir(), fmt.Sprint("identity-", os.Getpid()))
	set, err := sema.Create(path, sema.Config{Len: 2})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sema.Remove(path), set.Close()) }()
	for i := range set.Len() {
		words, err := describe(path, set.At(i))
		if err != nil {
			return err
		}
		args = append(args, words)
	}

	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, peer, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := errors.Join(set.At(0).Post(), set.At(1).Wait(ctx), cmd.Wait()); err != nil {
		return err
	}
	fmt.Println("Go was woken")
	return nil
}
