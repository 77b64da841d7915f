// Package pool has pools of permits, which limit how many holders run at once. It uses no back end.
//
// A pool is one file, and a permit is a lock on a byte of it. So the kernel alone
// decides who holds what, and it gives back the permits of a process that dies.
//
// The file's mapped [memory] holds the pool's size and its queue. Each waiter draws a
// ticket, a number that gives its order. Each process that has waiters owns one queue
// [entry], where it shows its first waiter's ticket. Damage to the queue can make the
// pool slower or less fair, but can never admit another holder. Within a process, each
// open Pool is a [handle], and all the handles on one file share a [state].
//
// To acquire, a process checks that no one is ahead of it, and locks free bytes
// (permits.go). Failing that, the caller joins the process's waiters (queue.go), and the
// process takes an entry (entries.go). A goroutine, the listener, sleeps on that entry.
// Whoever releases a permit notifies the entry with the oldest ticket, which asks its
// process to look again. A timer looks too, because a holder that dies notifies no one.
//
// A name lock keeps the limit if the file is deleted or moved while permits are held (path.go).
package pool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
)

// ErrBusy is documented by the API, as are the calls below.
var ErrBusy = errors.New("the pool is busy")

// A Pool is pointed to only by the program and by the permits that it holds.
// So it is collected, and closed, once the program has no use for it.
type Pool struct{ handle *handle }

// A Permit is one or more places in a Pool.
type Permit struct {
	pool  *Pool
	spans []span  // in ascending order; each is one lock
	room  [1]span // for spans, since most permits have only one

	ownsPool bool // Release closes it
}

// A Status describes a pool at one moment.
type Status struct{ Size, Held, Waiting int }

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
func (p *Pool) Exec(path string, argv, env []string) (err error) {
	s := p.handle
	s.locked(func() {
		if err = s.use.State(); err == nil {
			// The waiters end with the program, but the lock on their queue entry would not.
			s.leaveEntry(true)
			err = system.exec(s.state, path, argv, env)
			s.serve()
		}
	})
	return p.finish("exec", err)
}

// Descriptors returns those that carry this process's permits.
func (p *Pool) Descriptors() (all []uintptr) {
	s := p.handle
	s.locked(func() {
		if s.handles[s] && runtime.GOOS != "windows" {
			_, _ = s.file.FD.Seek(0, io.SeekEnd) // A stray write then spares the pool's memory.
			for _, fd := range append(s.lockedFolders(), s.file.FD) {
				all = append(all, fd.Fd())
			}
		}
	})
	return all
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
func (p *Permit) Index() int { return p.spans[0].start }

// Indexes returns the permit's places, in ascending order.
func (p *Permit) Indexes() []int {
	indexes := make([]int, 0, total(p.spans))
	for _, r := range p.spans {
		for index := r.start; index < r.end; index++ {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// Release gives back the permit's places.
func (p *Permit) Release() error {
	if p.ownsPool { // Its holder has no more use for the pool, so it is no error if that has ended.
		return p.pool.finish("release", base.WithoutPath(p.pool.Close()))
	}
	return p.pool.finish("release", p.release())
}

// finish adds the operation and the path to an error. It uses p, which keeps the finalizer from running during the call.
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

// system has the calls that differ between Unix and Windows. It is set as [file.Sys] is.
var system interface {
	// findLock returns the part of r that one other process has locked, and that
	// process's ID if the system tells. The range counts from the byte at from.
	// If the system cannot answer, it is safest to say that all of r is locked.
	findLock(f *file.File, from int64, r span) (part span, pid int, found bool)

	// raised returns fd under a number that is safe to pass to a shell script,
	// and gives the old one to closeLow if it had to move.
	raised(fd *os.File, closeLow func(*os.File)) (*os.File, error)

	exec(s *state, path string, argv, env []string) error
}
