// Poolholder makes a pool of SIZE permits, and holds every other one until its input ends.
//
//	poolholder PATH SIZE
package main

import (
	"fmt"
	"io"
	"os"
	"strconv"

	sema "github.com/semaconf/semaconf/generated"
)

func main() {
	size, err := strconv.Atoi(os.Args[2])
	check(err)
	pool, err := sema.OpenOrCreatePool(os.Args[1], sema.PoolConfig{Size: size})
	check(err)
	permits := make([]*sema.Permit, size)
	for i := range permits {
		permits[i], err = pool.TryAcquire()
		check(err)
	}
	for _, permit := range permits {
		if permit.Index()%2 == 1 {
			check(permit.Release())
		}
	}
	fmt.Println("holding")
	_, err = io.Copy(io.Discard, os.Stdin)
	check(err)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
