//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	sema "github.com/semaconf/semaconf/generated"
)

// These are the child processes of jobs.go.

// A taker waits for a permit or a count, and returns the function that gives it back.
type taker func(context.Context) (giveBack func() error, err error)

func openPoolTaker(path string) (taker, error) {
	pool, err := sema.OpenPool(path)
	return func(ctx context.Context) (func() error, error) {
		permit, err := pool.Acquire(ctx)
		return permit.Release, err
	}, err
}

// openSetTaker makes the set if need be, because only this build has its back end.
func openSetTaker(count int) func(string) (taker, error) {
	return func(path string) (taker, error) {
		set, err := sema.OpenOrCreate(path, sema.Config{Value: count})
		return func(ctx context.Context) (func() error, error) { return set.At(0).Post, set.At(0).Wait(ctx) }, err
	}
}

func removeSet(_ context.Context, path string, _ time.Duration) error {
	defer fmt.Println("ready")
	return sema.Remove(path)
}

func withTaker(open func(string) (taker, error), do func(context.Context, taker, time.Duration) error) role {
	return func(ctx context.Context, path string, length time.Duration) error {
		take, err := open(path)
		if err != nil {
			return err
		}
		return do(ctx, take, length)
	}
}

// tellWhenServed takes a turn for each line of input, and prints the time at which it began.
func tellWhenServed(ctx context.Context, take taker, _ time.Duration) error {
	fmt.Println("ready")
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		giveBack, err := take(ctx)
		served := time.Now()
		if err == nil {
			err = giveBack()
		}
		if err != nil {
			return err
		}
		fmt.Println(served.UnixMicro())
	}
	return nil
}

// waitIdly waits in vain. For each line of input it prints the percentage of a core that this costs.
func waitIdly(ctx context.Context, take taker, length time.Duration) error {
	go func() { _, _ = take(ctx) }()
	fmt.Println("ready")
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		fmt.Println(coreShare(length))
	}
	return nil
}

// retryInCrowd has 5,000 goroutines ask for turns of 1 ms, each giving up and
// asking again after 100 ms. It prints how many turns they had.
func retryInCrowd(ctx context.Context, take taker, length time.Duration) error {
	awaitStart()
	all, stop := context.WithCancelCause(ctx)
	defer time.AfterFunc(length, func() { stop(nil) }).Stop()
	var turns atomic.Int64
	var crowd sync.WaitGroup
	for range 5000 {
		crowd.Go(func() {
			for all.Err() == nil {
				brief, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
				giveBack, err := take(brief)
				cancel()
				if err == nil {
					time.Sleep(time.Millisecond)
					turns.Add(1)
					err = giveBack()
				}
				if err != nil && !errors.Is(err, context.DeadlineExceeded) {
					stop(err)
				}
			}
		})
	}
	<-all.Done()
	inTime := turns.Load()
	crowd.Wait()
	if err := context.Cause(all); !errors.Is(err, context.Canceled) {
		return err
	}
	fmt.Println(inTime)
	return nil
}
