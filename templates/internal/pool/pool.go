// Package pool has pools of permits. It uses no back end.
//
// A pool is one file. A permit is a lock on one of its bytes, so the kernel alone
// decides who holds what, and it gives back the permits of a process that dies.
//
// The file's mapped memory holds the size and the queue of waiters. Damage to the
// queue can make the pool slower or less fair, but can never admit another holder.
package pool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// ErrBusy is documented by the API, as are the calls below.
var ErrBusy = errors.New("the pool is busy")

// A Pool is pointed to only by the program and by the permits that it holds.
// So it is collected, and closed, once the program has no use for it.
type Pool struct{ handle *handle }

// A Permit is one or more places in a Pool.
type Permit struct {
	pool  *Pool
	index int
	next  *Permit // the place with the next higher index, if there are several
}

// A Status describes a pool at one moment.
type Status struct{ Size, Held, Waiting int }

// Open opens an existing pool. Its waiters poll if futex is nil.
func Open(path string, futex wait.Futex) (*Pool, error) {
	return newHandle(path, base.Config{}, futex).start((*file.Use).Open)
}

// OpenOrCreate opens a pool, creating it if need be.
func OpenOrCreate(path string, size int, mode fs.FileMode, futex wait.Futex) (*Pool, error) {
	c, err := base.Config{Mode: mode}.WithDefaults(0)
	if err = errors.Join(err, checkSize(size)); err != nil {
		return nil, err
	}
	c.Value = larger(size, 1)
	return newHandle(path, c, futex).start((*file.Use).OpenOrCreate)
}

// Remove destroys a pool that has no holder.
func Remove(path string, futex wait.Futex) error {
	return newHandle(path, base.Config{}, futex).use.Remove()
}

// start opens the pool in the given way, and hands it to the program.
func (p *handle) start(open func(*file.Use) error) (*Pool, error) {
	if err := open(&p.use); err != nil {
		return nil, err
	}
	p.use.Watch()
	pool := &Pool{handle: p}
	runtime.SetFinalizer(pool, (*Pool).Close)
	return pool, nil
}

// Acquire waits for n places.
func (p *Pool) Acquire(ctx context.Context, n int) (*Permit, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	permit, err := p.acquire(ctx, n)
	if err != nil && errors.Is(err, ctx.Err()) {
		return nil, err
	}
	return permit, p.finish("acquire", err)
}

// TryAcquire takes n places if it can do so at once.
func (p *Pool) TryAcquire(n int) (*Permit, error) {
	permit, err := p.tryAcquire(n)
	return permit, p.finish("acquire", err)
}

// Exec replaces the program, and keeps the permits.
func (p *Pool) Exec(path string, argv, env []string) error {
	s := p.handle
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.use.State(); err != nil {
		return p.finish("exec", err)
	}
	// The waiters end with the program, but their seat's lock would not.
	s.leaveSeat(true)
	defer s.serve()
	return p.finish("exec", system{}.exec(s.file, path, argv, env))
}

// Resize changes the number of permits.
func (p *Pool) Resize(size int) error { return p.finish("resize", p.resize(size)) }

// Status describes the pool.
func (p *Pool) Status() (Status, error) {
	status, err := p.status()
	return status, p.finish("status", err)
}

// Close gives back the permits that were acquired through p.
func (p *Pool) Close() error {
	runtime.SetFinalizer(p, nil)
	return p.finish("close", p.handle.use.Close())
}

// Index returns the first of Indexes.
func (p *Permit) Index() int { return p.index }

// Indexes returns the permit's places, in ascending order.
func (p *Permit) Indexes() []int {
	indexes := []int{p.index}
	for p = p.next; p != nil; p = p.next {
		indexes = append(indexes, p.index)
	}
	return indexes
}

// Release gives back the permit's places.
func (p *Permit) Release() error { return p.pool.finish("release", p.release()) }

// finish ends a call. It uses p, so the finalizer cannot have run before it.
func (p *Pool) finish(op string, err error) error {
	if err == nil {
		return nil
	}
	return base.PathError("pool "+op, p.handle.use.Path, err)
}

func checkSize(size int) error {
	if size < 0 || size > base.MaxLen {
		return fmt.Errorf("%w: size %d is not between 0 and MaxLen (%d)", fs.ErrInvalid, size, base.MaxLen)
	}
	return nil
}

// A system gets its methods from the files for Unix and Windows. Those hide the
// defaults below, which keep the package building where such a file is left out.
type system struct{ defaults }

type defaults struct{}

// findLock returns the part of r that one other process has locked, and that
// process's ID if the system tells. The range counts from the byte at from.
// If the system cannot answer, it is safest to say that all of r is locked.
func (defaults) findLock(_ *file.File, _ int64, r span) (part span, pid int, found bool) {
	return r, 0, true
}

// raiseDescriptor readies a file for exec.
func (defaults) raiseDescriptor(*file.File) error { return nil }

func (defaults) exec(*file.File, string, []string, []string) error {
	return fmt.Errorf("%w: a Windows process cannot replace its program; start a child, and wait for it", errors.ErrUnsupported)
}
