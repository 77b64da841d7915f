package sema

import (
	"context"
	"io/fs"

	sembase "github.com/semaconf/semaconf/templates/internal/base"
	sempool "github.com/semaconf/semaconf/templates/internal/pool"
)

// ErrBusy means that a call on a pool would have had to wait for a holder or a waiter.
var ErrBusy = sempool.ErrBusy

// PoolConfig describes a new pool.
type PoolConfig struct {
	Size int         // permits in a new pool, at most MaxLen; 0 means 1
	Mode fs.FileMode // 0 means 0o600; the umask does not trim it
}

// A Pool lets at most a fixed number of holders run at once, across processes.
// It is named by the path of a file, and lasts until it is removed.
//
// A permit has an owner: the process that acquired it. The system takes it back
// if that process dies, and a child process does not inherit it.
// Only [Pool.Exec] passes it on to another program.
//
// Its errors are [ErrBusy] and those that are listed with [ErrExhausted].
// A Pool is safe for use by many goroutines.
type Pool struct {
	impl *sempool.Pool
}

// A Permit is one or more places in a [Pool]. It is held until it is released, its Pool
// is closed, or the process ends. Garbage collection never releases it.
//
// A Release happens before the next Acquire of the same permit, across processes too.
type Permit struct {
	impl *sempool.Permit
}

// A PoolStatus describes a pool at one moment.
type PoolStatus struct {
	Size    int
	Held    int // places, so AcquireN counts n times; may exceed Size after shrinking
	Waiting int // processes, not goroutines
}

// Acquire waits for a permit of the pool at path, which it opens or creates as
// [OpenOrCreatePoolContext] does. If the pool is removed or deleted meanwhile, it
// starts again. The permit's Release also closes the pool.
//
// With a zero PoolConfig this is a lock, which is freed if its holder dies.
func Acquire(ctx context.Context, path string, c PoolConfig) (*Permit, error) {
	if semUnsupported != nil {
		return nil, semNoPools(path)
	}
	return semPermit(semOpener(path, c).Acquire(ctx))
}

// TryAcquire is like [Acquire], but gives [ErrBusy] at once if it would have to wait for a holder.
func TryAcquire(path string, c PoolConfig) (*Permit, error) {
	if semUnsupported != nil {
		return nil, semNoPools(path)
	}
	return semPermit(semOpener(path, c).TryAcquire())
}

// OpenPool opens an existing pool. It does not follow a symbolic link at path.
func OpenPool(path string) (*Pool, error) {
	return semStartPool(path, semOpener(path, PoolConfig{}).Open)
}

// OpenOrCreatePool opens the pool at path, creating it if need be. Of any number
// of racing callers, one creates it. An existing pool keeps its size and mode,
// and is refused if c.Mode asks for a private pool and it belongs to another
// ordinary user. An empty file at path, or a truncated pool, is made into a pool
// once no one has a lock on it. It keeps its owner, group and mode.
//
// On Linux, if a pool's file is deleted, moved or replaced, no other pool can be opened
// at that path while one of its permits may be held. The error then matches [ErrBusy].
func OpenOrCreatePool(path string, c PoolConfig) (*Pool, error) {
	return semStartPool(path, semOpener(path, c).OpenOrCreate)
}

// OpenOrCreatePoolContext is like [OpenOrCreatePool], but waits for whatever is in the way, such
// as a program that has locked the file, or the last holder of a deleted pool. If ctx is done
// first, the error matches ctx.Err(), and its text says what was in the way.
func OpenOrCreatePoolContext(ctx context.Context, path string, c PoolConfig) (*Pool, error) {
	return semStartPool(path, func() (*sempool.Pool, error) { return semOpener(path, c).Await(ctx) })
}

// RemovePool destroys the pool at path. It fails with [ErrBusy] while a permit
// is held, so that a holder can never run beside those of a new pool at that
// path. Once it succeeds, waiters and later calls get [ErrRemoved].
// Only its owner or root may remove a pool, unless its file is empty or truncated.
func RemovePool(path string) error {
	if semUnsupported != nil {
		return sembase.PathError("pool remove", path, semUnsupported)
	}
	return semOpener(path, PoolConfig{}).Remove()
}

// Acquire returns a permit, waiting until one is free or until ctx is done, when
// it returns ctx.Err(). An error means that nothing is held. Waiters are served
// in order of arrival, but one whose process is stopped is passed over.
func (p *Pool) Acquire(ctx context.Context) (*Permit, error) { return p.AcquireN(ctx, 1) }

// AcquireN is like Acquire, but takes n places at once, or none. Those that come
// later wait behind it, even if they need fewer. If n is above the size, or the pool
// shrinks below n during the wait, it gives [ErrExhausted]. On a paused pool it waits.
func (p *Pool) AcquireN(ctx context.Context, n int) (*Permit, error) {
	return semPermit(p.impl.Acquire(ctx, n))
}

// TryAcquire is like Acquire, but fails with [ErrBusy] if it would have to wait.
// It does not go ahead of those who are waiting.
func (p *Pool) TryAcquire() (*Permit, error) { return p.TryAcquireN(1) }

// TryAcquireN is like TryAcquire, but takes n places at once, or none. While another
// request for several is being served, any try may get [ErrBusy].
func (p *Pool) TryAcquireN(n int) (*Permit, error) { return semPermit(p.impl.TryAcquire(n)) }

// Exec is [syscall.Exec], but this process's permits in the pool stay held. They last
// until the new program has ended, and so has every descendant that kept the pool's
// descriptor, which is 10 or above. If Exec returns, nothing has changed.
//
// Where locks belong to the process, as on the BSDs, descendants do not count, and the
// new program must not open the pool. On Windows the error matches [errors.ErrUnsupported].
func (p *Pool) Exec(path string, argv, env []string) error {
	return p.impl.Exec(path, argv, env)
}

// Descriptors returns the descriptors that carry this process's permits in the pool, for
// passing to another process. They stay the pool's, and must not be closed. If this process
// dies, its permits last for as long as the other keeps them open. Release and Close end them
// as usual. Where locks belong to the process, as on the BSDs, passing them has no effect.
// On Windows there are none.
func (p *Pool) Descriptors() []uintptr { return p.impl.Descriptors() }

// Resize changes the number of permits, for every process. A size of 0 pauses
// the pool. Holders keep their permits, and no one else gets one until there
// is room within the new size.
func (p *Pool) Resize(size int) error { return p.impl.Resize(size) }

// Status describes the pool, which may have changed by the time it is read.
func (p *Pool) Status() (PoolStatus, error) {
	status, err := p.impl.Status()
	return PoolStatus(status), err
}

// Close releases the permits that were acquired through p, and leaves the pool in
// place for others. Calls through p, waiting ones included, then return [fs.ErrClosed].
func (p *Pool) Close() error { return p.impl.Close() }

// Index returns a number that no other holder has. It is below the size that the
// pool had when the permit was acquired. A holder can use it to pick a port, a
// device or a folder of its own. It is the first of Indexes.
func (p *Permit) Index() int { return p.impl.Index() }

// Indexes returns an index, as Index describes, for each place that was acquired, in ascending order.
func (p *Permit) Indexes() []int { return p.impl.Indexes() }

// Release gives back all the permit's places. It returns [fs.ErrClosed] the second
// time, or after the Pool's Close, and [fs.ErrInvalid] for a nil Permit.
func (p *Permit) Release() error {
	if p == nil || p.impl == nil {
		return fs.ErrInvalid
	}
	return p.impl.Release()
}

func semOpener(path string, c PoolConfig) sempool.Opener {
	return sempool.Opener{Path: path, Size: c.Size, Mode: c.Mode, Futex: semPoolFutex}
}

func semNoPools(path string) error { return sembase.PathError("pool open", path, semUnsupported) }

func semStartPool(path string, open func() (*sempool.Pool, error)) (*Pool, error) {
	if semUnsupported != nil {
		return nil, semNoPools(path)
	}
	impl, err := open()
	if err != nil {
		return nil, err
	}
	return &Pool{impl: impl}, nil
}

func semPermit(impl *sempool.Permit, err error) (*Permit, error) {
	if err != nil {
		return nil, err
	}
	return &Permit{impl: impl}, nil
}
