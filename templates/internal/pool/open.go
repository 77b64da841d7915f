package pool

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// The ways to open a pool. They differ in how long they wait for what is in the way.

// An Opener has the arguments for opening or removing a pool. Size and Mode are only for a new one.
type Opener struct {
	Path  string
	Size  int
	Mode  fs.FileMode
	Futex wait.Futex // nil if waiters must poll

	isTry bool // a program's flock gives ErrBusy, and is not waited for
}

// busyPause is the longest time between two tries. It is long because each try may write a new file.
const busyPause = 25 * time.Millisecond

// Open opens an existing pool.
func (o Opener) Open() (*Pool, error) { return o.briefly((*handle).open) }

// OpenOrCreate opens a pool, creating it if need be.
func (o Opener) OpenOrCreate() (*Pool, error) { return o.briefly((*handle).openOrCreate) }

// briefly repeats open on ErrBusy, for two periods of the watcher. That gives idle processes
// the time to notice that a previous pool has left the path, and to drop their name locks.
func (o Opener) briefly(open func(*handle) error) (*Pool, error) {
	for waited := time.Duration(0); ; waited += busyPause {
		pool, err := o.once(nil, open)
		if !errors.Is(err, ErrBusy) || waited >= 2*file.WatchPeriod {
			return pool, err
		}
		time.Sleep(busyPause)
	}
}

// Await is OpenOrCreate, but waits for whatever is in the way until ctx is done.
func (o Opener) Await(ctx context.Context) (*Pool, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for began := wait.Clock(); ; time.Sleep(wait.Pause(wait.Clock()-began, busyPause)) {
		pool, err := o.once(ctx.Done(), (*handle).openOrCreate)
		if !errors.Is(err, ErrBusy) && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, base.ErrRemoved) {
			return pool, err
		}
		if ctx.Err() != nil { // The obstacle is only described, so that this does not match ErrBusy.
			return nil, base.Caused(errors.New(err.Error()), ctx.Err())
		}
	}
}

// Acquire opens the pool and waits for a permit. If the pool ends meanwhile, it starts again.
func (o Opener) Acquire(ctx context.Context) (*Permit, error) {
	return withOwnPool(func() (*Pool, error) { return o.Await(ctx) }, func(p *Pool) (*Permit, error) { return p.Acquire(ctx, 1) })
}

// TryAcquire is Acquire, but waits for no holder.
func (o Opener) TryAcquire() (*Permit, error) {
	o.isTry = true
	return withOwnPool(func() (*Pool, error) { return o.once(nil, (*handle).openOrCreate) }, func(p *Pool) (*Permit, error) { return p.TryAcquire(1) })
}

// withOwnPool returns a permit whose Release also closes the pool.
func withOwnPool(open func() (*Pool, error), acquire func(*Pool) (*Permit, error)) (*Permit, error) {
	for {
		pool, err := open()
		if err == nil {
			var permit *Permit
			if permit, err = acquire(pool); err == nil {
				permit.ownsPool = true
				return permit, nil
			}
			_ = pool.Close() // It fails only the second time.
		}
		if !errors.Is(err, base.ErrRemoved) {
			return nil, err
		}
	}
}

// once opens the pool in the given way, and hands it to the program. Closing done ends its waits.
func (o Opener) once(done <-chan struct{}, open func(*handle) error) (*Pool, error) {
	p := newHandle(o)
	p.use.Limit.Done = done
	if err := open(p); err != nil {
		return nil, base.PathError("pool open", o.Path, err)
	}
	p.awaitHolders()
	p.use.Watch()
	pool := &Pool{handle: p}
	runtime.SetFinalizer(pool, (*Pool).Close)
	return pool, nil
}

func (p *handle) open() error {
	if p.share() {
		return nil
	}
	return p.use.Open()
}

func (p *handle) openOrCreate() (err error) {
	p.use.Mode, err = base.CheckMode(p.opener.Mode)
	if err = errors.Join(err, checkSize(p.opener.Size)); err != nil {
		return err
	}
	if p.share() {
		return p.use.Accept()
	}
	return wait.Retry(p.use.Limit, func() error {
		mismatch := p.use.OpenOrCreate()
		if !errors.Is(mismatch, base.ErrMismatch) {
			return mismatch
		}
		switch err := withShortFile(p.use.Path, mismatch, p.refill); {
		case err == nil:
			return wait.For("other processes to stop truncating the pool")
		case errors.Is(err, mismatch): // Another process may have just filled the file. A second try will tell.
			return p.use.OpenOrCreate()
		default:
			return err
		}
	})
}

// Remove destroys a pool that has no holder.
func (o Opener) Remove() error {
	p := newHandle(o)
	return base.PathError("pool remove", o.Path, wait.Retry(p.use.Limit, func() error {
		err := p.use.Remove()
		if errors.Is(err, base.ErrMismatch) {
			return withShortFile(o.Path, err, func(*file.File) error { return base.WithoutPath(file.Sys.Delete(o.Path)) })
		}
		return err
	}))
}
