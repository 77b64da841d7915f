package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	sema "github.com/semaconf/semaconf/generated"
)

// A noRoom is the error of a wait that was given up.
type noRoom struct{ error }

// failureStatus returns the exit status for an error from open or admit.
func failureStatus(err error) int {
	if errors.As(err, new(noRoom)) {
		return statusNoRoom
	}
	return statusError
}

// admit waits for the command's permits, and sets its variables. Closing the pool gives them back.
func admit(ctx context.Context, o options) (*sema.Pool, error) {
	pool, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	permit, err := acquire(ctx, pool, o)
	if err == nil {
		err = exportIndexes(permit.Indexes())
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return pool, nil
}

// open opens the pool, and applies -n. It waits for whatever is in the way, as far as -try and -timeout allow.
func open(ctx context.Context, o options) (*sema.Pool, error) {
	const shortest = 1500 * time.Millisecond // Even with nothing in the way, making a pool may take a second.
	var expired <-chan time.Time
	if o.try {
		expired = time.After(shortest)
	} else if o.timeout > 0 {
		expired = time.After(max(o.timeout, shortest))
	}
	type outcome struct {
		pool *sema.Pool
		err  error
	}
	obstacle := fmt.Errorf("another program has locked %s", o.path)
	for told := false; ; told = true {
		// The call cannot be cancelled. If it is abandoned, this process is about to end.
		opened := make(chan outcome, 1)
		go func() {
			pool, err := openOnce(o)
			opened <- outcome{pool, err}
		}()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-expired:
			return nil, noRoom{fmt.Errorf("no room: %w", obstacle)}
		case got := <-opened:
			if !errors.Is(got.err, sema.ErrBusy) && !errors.Is(got.err, os.ErrDeadlineExceeded) {
				return got.pool, got.err
			}
			if obstacle = got.err; o.try {
				return nil, noRoom{obstacle}
			} else if !told {
				log.Printf("waiting: %v", obstacle)
			}
		}
	}
}

func openOnce(o options) (*sema.Pool, error) {
	isNew := isMissing(o.path)
	pool, err := sema.OpenOrCreatePool(o.path, sema.PoolConfig{Size: o.size, Mode: o.mode})
	switch {
	case err != nil:
		return nil, err
	case o.resize:
		if isNew {
			log.Printf("there was no pool at %s, so one was made", o.path)
		}
		return pool, pool.Resize(o.size)
	case o.sizeGiven:
		if now, err := pool.Status(); err == nil && now.Size != o.size { // If this fails, so will acquiring.
			log.Printf("%s keeps its limit of %d; pass -resize to change it", o.path, now.Size)
		}
	}
	return pool, nil
}

// acquire tries before it waits, so that even the shortest timeout gets permits that are free.
func acquire(ctx context.Context, pool *sema.Pool, o options) (*sema.Permit, error) {
	permit, err := pool.TryAcquireN(o.weight)
	if !errors.Is(err, sema.ErrBusy) {
		return permit, err
	}
	if !o.try {
		if o.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, o.began.Add(o.timeout))
			defer cancel()
		}
		if permit, err = pool.AcquireN(ctx, o.weight); !errors.Is(err, context.DeadlineExceeded) {
			return permit, err
		}
	}
	why := "no room in " + o.path
	if !o.try {
		why = fmt.Sprintf("no turn within %v", o.timeout)
	}
	if now, err := pool.Status(); err == nil && now.Size == 0 {
		why += ": the pool is paused; -resize with -n above 0 lets commands in again"
	}
	return nil, noRoom{errors.New(why)}
}
