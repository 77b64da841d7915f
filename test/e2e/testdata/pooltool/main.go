// Pooltool uses the pool that its argument names. It answers each line of its input with one line.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"user/sema"
)

var (
	path   = os.Args[1]
	pool   *sema.Pool
	permit *sema.Permit
)

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		command, number, _ := strings.Cut(lines.Text(), " ")
		n, _ := strconv.Atoi(number)
		switch answer, err := run(command, n); {
		case errors.Is(err, sema.ErrBusy):
			fmt.Println("busy")
		case errors.Is(err, sema.ErrRemoved):
			fmt.Println("removed")
		case err != nil:
			fmt.Println(err)
		default:
			fmt.Println(answer)
		}
	}
}

func run(command string, n int) (answer string, err error) {
	switch command {
	case "open":
		pool, err = sema.OpenOrCreatePool(path, sema.PoolConfig{Size: n})
		return "ok", err
	case "acquire":
		return hold(pool.Acquire(context.Background()))
	case "try":
		return hold(pool.TryAcquire())
	case "weigh":
		return holdSeveral(n)
	case "release":
		return "ok", permit.Release()
	case "resize":
		return "ok", pool.Resize(n)
	case "status":
		s, err := pool.Status()
		return fmt.Sprintf("size %d held %d waiting %d", s.Size, s.Held, s.Waiting), err
	case "churn":
		return "ok", churn(n)
	case "remove":
		return "ok", sema.RemovePool(path)
	}
	return "", fmt.Errorf("unknown command %q", command)
}

func hold(p *sema.Permit, err error) (string, error) {
	if err != nil {
		return "", err
	}
	permit = p
	return fmt.Sprint("holds ", p.Index()), nil
}

func holdSeveral(n int) (answer string, err error) {
	if permit, err = pool.AcquireN(context.Background(), n); err != nil {
		return "", err
	}
	return fmt.Sprint("holds ", permit.Indexes()), nil
}

// churn holds a permit n times. It fails if the index is beyond the pool's size, or has another holder.
func churn(n int) error {
	status, err := pool.Status()
	for ; n > 0 && err == nil; n-- {
		if _, err = hold(pool.Acquire(context.Background())); err != nil {
			return err
		}
		if permit.Index() >= status.Size {
			return fmt.Errorf("index %d in a pool of %d", permit.Index(), status.Size)
		}
		claim := fmt.Sprint(path, ".held", permit.Index())
		err = os.Mkdir(claim, 0o700)
		time.Sleep(2 * time.Millisecond)
		err = errors.Join(err, os.Remove(claim), permit.Release())
	}
	return err
}
