// Twosets has two generated packages race to create one set.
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
	const rounds = 1500
	path := os.Args[1]
	for round := 0; round < rounds; round++ {
		var first *a.Set
		done := make(chan error)
		go func() {
			var err error
			first, err = a.OpenOrCreate(path, a.Config{Value: 1})
			done <- err
		}()
		second, err := b.OpenOrCreate(path, b.Config{Value: 1})
		if err = errors.Join(err, <-done); err != nil {
			log.Fatal(err)
		}
		tookFirst, errFirst := first.At(0).TryWait()
		tookSecond, errSecond := second.At(0).TryWait()
		if err := errors.Join(errFirst, errSecond, first.Close(), second.Close(), a.Remove(path)); err != nil || tookFirst == tookSecond {
			log.Fatalf("round %d: took %t and %t: %v", round, tookFirst, tookSecond, err)
		}
	}
	fmt.Println("one set,", rounds, "times")
}
