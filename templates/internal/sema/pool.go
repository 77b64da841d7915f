//go:build sema_permits

package sema

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// ErrBusy means that a call on a [Pool] would have had to wait for a holder or a waiter.
var ErrBusy = errors.New("the pool is busy")

// PoolConfig describes a new pool.
type PoolConfig struct {
	Size int         // permits in a new pool, at most MaxLen; 0 means 1
	Mode fs.FileMode // as in Config
}

// A Pool lets at most a fixed number of holders run at once, across processes.
// It is named by the path of a file, and lasts until it is removed.
//
// Unlike a semaphore's count, a permit has an owner. The system takes it back
// if that process dies, and a child process does not inherit it.
//
// Errors are those of a [Set], and [ErrBusy]. A Pool is safe for use by many goroutines.
type Pool struct {
	impl *poolHandle
}

// A Permit is one place in a [Pool]. It is held until it is released, its Pool
// is closed, or the process ends. Garbage collection never releases it.
//
// A Release happens before the next Acquire of the same permit, across processes too.
type Permit struct {
	pool  *Pool
	index int
}

// A PoolStatus describes a pool at one moment.
type PoolStatus struct {
	Size    int
	Held    int // above Size for a while after shrinking
	Waiting int // processes, not goroutines
}

// OpenPool opens an existing pool. It does not follow a symbolic link at path.
func OpenPool(path string) (*Pool, error) {
	pool, err := openPool(path)
	return pool, poolError("open", path, err)
}

// OpenOrCreatePool opens the pool at path, creating it if need be. Of any number
// of racing callers, one creates it. An existing pool keeps its size and mode,
// and is refused if c.Mode asks for a private pool and it belongs to another
// ordinary user.
func OpenOrCreatePool(path string, c PoolConfig) (*Pool, error) {
	checked, err := Config{Mode: c.Mode}.withDefaults()
	if err == nil {
		err = checkPoolSize(c.Size)
	}
	if err != nil {
		return nil, poolError("open", path, err)
	}
	checked.Value = c.Size
	if c.Size == 0 {
		checked.Value = 1
	}
	pool, err := openOrCreatePool(path, checked)
	return pool, poolError("open", path, err)
}

// RemovePool destroys the pool at path. It fails with [ErrBusy] while a permit
// is held, so that a holder can never run beside those of a new pool at that
// path. Once it succeeds, waiters and later calls get [ErrRemoved].
// Only its owner or root may remove a pool.
func RemovePool(path string) error {
	return poolError("remove", path, removePool(path))
}

// Acquire returns a permit, waiting until one is free or until ctx is done, when
// it returns ctx.Err(). An error means that nothing is held. Waiters are served
// in order of arrival, but one whose process is stopped is passed over.
func (p *Pool) Acquire(ctx context.Context) (*Permit, error) { return p.impl.acquire(ctx, p) }

// TryAcquire is like Acquire, but fails with [ErrBusy] if it would have to wait.
// It does not go ahead of those who are waiting.
func (p *Pool) TryAcquire() (*Permit, error) { return p.impl.tryAcquire(p) }

// Resize changes the number of permits, for every process. A size of 0 pauses
// the pool. Holders keep their permits, and no one else gets one until there
// are fewer holders than the new size.
func (p *Pool) Resize(size int) error { return p.impl.resize(size) }

// Status describes the pool, which may have changed by the time it is read.
func (p *Pool) Status() (PoolStatus, error) { return p.impl.status() }

// Close releases the permits that were acquired through p, and leaves the pool in
// place for others. Calls through p, waiting ones included, then return [fs.ErrClosed].
func (p *Pool) Close() error { return p.closePool() }

// Index returns a number that no other holder has. It is below the size that the
// pool had when the permit was acquired. A holder can use it to pick a port, a
// device or a folder of its own.
func (p *Permit) Index() int { return p.index }

// Release gives the permit back. It returns [fs.ErrClosed] the second time, or
// after the Pool's Close.
func (p *Permit) Release() error { return p.pool.impl.release(p) }

func checkPoolSize(size int) error {
	if size < 0 || size > MaxLen {
		return fmt.Errorf("%w: size %d is not between 0 and MaxLen (%d)", fs.ErrInvalid, size, MaxLen)
	}
	return nil
}

// poolError adds the operation and the path to err, if it is not nil.
func poolError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "pool " + op, Path: path, Err: err}
}
