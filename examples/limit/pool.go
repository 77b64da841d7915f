package main

import (
	"context"
	"errors"
	"fmt"
	"log"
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

// open opens the pool, and applies -n.
func open(ctx context.Context, o options) (*sema.Pool, error) {
	isNew := isMissing(o.path)
	pool, err := awaitPool(ctx, o)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, noRoom{fmt.Errorf("no room: %w", err)}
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

// awaitPool waits for whatever is in the way, as far as -try and -timeout allow. If that takes long, it says what it waits for.
func awaitPool(ctx context.Context, o options) (*sema.Pool, error) {
	const shortest = 1500 * time.Millisecond // Idle users of a deleted pool may take a second to make way.
	config := sema.PoolConfig{Size: o.size, Mode: o.mode}
	brief, cancel := context.WithTimeout(ctx, shortest)
	defer cancel()
	pool, err := sema.OpenOrCreatePoolContext(brief, o.path, config)
	if !errors.Is(err, context.DeadlineExceeded) || o.try || 0 < o.timeout && o.timeout <= time.Since(o.began) {
		return pool, err
	}
	log.Printf("waiting: %v", err)
	if o.timeout > 0 {
		ctx, cancel = context.WithDeadline(ctx, o.began.Add(o.timeout))
		defer cancel()
	}
	return sema.OpenOrCreatePoolContext(ctx, o.path, config)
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
