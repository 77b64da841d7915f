package sema_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	sema "github.com/semaconf/semaconf/generated"
)

// While one process holds the lock, no other can. The second call could as well be in another program.
func Example_lock() {
	path := filepath.Join(os.TempDir(), fmt.Sprint("lock-", os.Getpid()))
	permit, err := sema.Acquire(context.Background(), path, sema.PoolConfig{})
	if err != nil {
		log.Fatal(err)
	}

	_, err = sema.TryAcquire(path, sema.PoolConfig{})
	fmt.Println("busy:", errors.Is(err, sema.ErrBusy))

	if err := errors.Join(permit.Release(), sema.RemovePool(path)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// busy: true
}

// Two jobs may run at once. Each holder has an index that no other has.
func Example_limit() {
	path := filepath.Join(os.TempDir(), fmt.Sprint("encoders-", os.Getpid()))
	two := sema.PoolConfig{Size: 2}
	var permits []*sema.Permit
	for job := 1; job <= 3; job++ {
		permit, err := sema.TryAcquire(path, two)
		if errors.Is(err, sema.ErrBusy) {
			fmt.Println("job", job, "must wait")
			continue
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println("job", job, "has encoder", permit.Index())
		permits = append(permits, permit)
	}

	if err := errors.Join(permits[0].Release(), permits[1].Release(), sema.RemovePool(path)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// job 1 has encoder 0
	// job 2 has encoder 1
	// job 3 must wait
}

// The consumer sleeps until the producer posts. The two would usually be different programs.
func Example_wake() {
	path := filepath.Join(os.TempDir(), fmt.Sprint("jobs-", os.Getpid()))
	consumer, err := sema.OpenOrCreate(path, sema.Config{})
	if err != nil {
		log.Fatal(err)
	}
	posted := make(chan error)
	go func() {
		producer, err := sema.OpenOrCreate(path, sema.Config{})
		if err != nil {
			log.Fatal(err)
		}
		posted <- errors.Join(producer.At(0).Post(), producer.Close())
	}()

	if err := consumer.At(0).Wait(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println("woken")

	if err := errors.Join(<-posted, sema.Remove(path), consumer.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// woken
}

// A buffer of eight places needs two counts: the places that are free, and those that are full.
func ExampleConfig_values() {
	path := filepath.Join(os.TempDir(), fmt.Sprint("buffer-", os.Getpid()))
	set, err := sema.OpenOrCreate(path, sema.Config{Values: []int{8, 0}})
	if err != nil {
		log.Fatal(err)
	}
	free, full := set.At(0), set.At(1)

	canRead, readErr := full.TryWait()
	canWrite, writeErr := free.TryWait()
	fmt.Println("can read:", canRead, "can write:", canWrite)

	if err := errors.Join(readErr, writeErr, sema.Remove(path), set.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// can read: false can write: true
}
