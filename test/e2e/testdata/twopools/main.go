// Twopools has two generated packages share one pool.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

	"user/a"
	"user/b"
)

func main() {
	path := os.Args[1]
	first, errA := a.OpenOrCreatePool(path, a.PoolConfig{})
	second, errB := b.OpenOrCreatePool(path, b.PoolConfig{})
	if err := errors.Join(errA, errB); err != nil {
		log.Fatal(err)
	}
	_, errA = first.TryAcquire()
	_, errB = second.TryAcquire()
	fmt.Println("held:", errA, errors.Is(errB, b.ErrBusy), errors.Is(b.RemovePool(path), b.ErrBusy))

	// Closing one copy's descriptor must not drop the other's lock.
	second.Close()
	second, _ = b.OpenPool(path)
	_, errB = second.TryAcquire()
	fmt.Println("still held:", errors.Is(errB, b.ErrBusy))
	fmt.Println("done:", first.Close(), second.Close(), b.RemovePool(path))
}
