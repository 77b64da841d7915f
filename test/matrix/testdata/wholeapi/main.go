// Wholeapi calls everything in the generated package, so that the linker drops none of it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	sema "github.com/semaconf/semaconf/generated"
)

func main() {
	path := os.Args[len(os.Args)-1]
	fmt.Println(sema.Kind, sema.Via, sema.MaxValue, sema.MaxLen, len(sema.Platforms()))
	set, err := sema.Create(path, sema.Config{Len: 2, Value: 1, Mode: 0o600})
	if err != nil {
		fmt.Println(errors.Is(err, errors.ErrUnsupported), err)
		return
	}
	s := set.At(set.Len() - 1)
	fmt.Println(sema.Open(path))
	fmt.Println(sema.OpenOrCreate(path, sema.Config{}))
	fmt.Println(s.Value())
	fmt.Println(s.TryWait())
	fmt.Println(s.Post(), s.Wait(context.Background()), s.Reset(), s.Identity(), set.Close(), sema.Remove(path))
	fmt.Println(sema.OpenPool(path))
	fmt.Println(sema.OpenOrCreatePoolContext(context.Background(), path, sema.PoolConfig{}))
	fmt.Println(sema.Acquire(context.Background(), path+".lock", sema.PoolConfig{}))
	fmt.Println(sema.TryAcquire(path+".lock", sema.PoolConfig{}))
	if pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{}); err == nil {
		permit, _ := pool.Acquire(context.Background())
		fmt.Println(pool.TryAcquire())
		fmt.Println(pool.Status())
		fmt.Println(pool.AcquireN(context.Background(), 2))
		fmt.Println(pool.TryAcquireN(2))
		fmt.Println(permit.Indexes(), pool.Descriptors(), pool.Exec(path, nil, nil))
		fmt.Println(permit.Index(), permit.Release(), pool.Resize(2), pool.Close(), sema.RemovePool(path), sema.ErrBusy)
	}
	fmt.Println(sema.ErrExhausted, sema.ErrOverflow, sema.ErrMismatch, sema.ErrRemoved)
	useExternals(path)
}

func useExternals(name string) {
	fmt.Println(sema.CreateNamed(name, 0, 0o600))
	fmt.Println(sema.OpenNamed(name))
	fmt.Println(sema.RemoveNamed(name))
	if key, err := sema.SysVKey(name, 1); err == nil {
		fmt.Println(sema.OpenSysV(key, 0))
	}
	mem := make([]byte, 64)
	if e, err := sema.InitUnnamed(mem, 1); err == nil {
		fmt.Println(sema.OpenUnnamed(mem))
		fmt.Println(e.Value())
		fmt.Println(e.TryWait())
		fmt.Println(e.Post(), e.Wait(context.Background()), e.Close())
	}
}
