package pool

import (
	"container/list"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Noun is what errors call a pool.
const Noun base.Noun = "pool"

// The file's locked bytes start at these offsets.
const (
	seatBytes   = file.LockByte + 1 // one for each seat in the queue
	PermitBytes = seatBytes + seats // one for each permit
)

// memory follows the header in the pool's file.
type memory struct {
	size      atomic.Uint32
	largest   atomic.Uint32 // the largest size so far
	hint      atomic.Uint32 // a permit that is likely to be free
	tickets   atomic.Uint32 // the last ticket that was drawn
	seatsUsed atomic.Uint32 // no seat from this one on has been used yet
	releases  atomic.Uint32 // raised after permits have been given back
	_         [file.LineSize - 24]byte
	seats     [seats]seat
}

// load reads a word that any process can write, so that damage cannot lead far.
func load(word *atomic.Uint32, most uint32) int { return int(base.Min(word.Load(), most)) }

// raise makes word at least n.
func raise(word *atomic.Uint32, n int) {
	for old := word.Load(); old < uint32(n) && !word.CompareAndSwap(old, uint32(n)); {
		old = word.Load()
	}
}

// A state is this process's side of one pool. All its handles on that pool
// share it, so that the process has one descriptor, and one seat in the queue.
type state struct {
	file  *file.File
	futex wait.Futex // nil if waiters must poll
	mem   *memory
	users int // guarded by poolsMu

	mu       sync.Mutex
	held     map[int]*Permit
	waiters  list.List   // of *waiter, in order of arrival
	heaviest int         // no waiter needs more permits than this
	seat     int         // in the shared queue, or -1
	recheck  *time.Timer // calls serve while there are waiters

	listener  sync.WaitGroup
	listening bool // the listener has been started, and has not ended
	asleep    bool // it is sleeping on the seat, or about to
	deaf      bool // the system has refused to let it
}

var (
	poolsMu sync.Mutex
	pools   = map[*state]bool{} // those that this process has open
)

func newState(f *file.File, futex wait.Futex) *state {
	if futex != nil && !futex.Available() {
		futex = nil
	}
	return &state{file: f, futex: futex, mem: (*memory)(unsafe.Pointer(&f.Mem[file.HeaderSize])), held: map[int]*Permit{}, seat: -1}
}

// A handle is one Pool.
type handle struct {
	*state
	use file.Use
}

func newHandle(path string, c base.Config, futex wait.Futex) *handle {
	p := &handle{}
	attach := func() error { return p.attach(futex) }
	p.use.Init(path, c, file.Contents{
		Noun:      Noun,
		ABI:       "pool " + file.Platform(), // It leaves out the back end, so builds with different ones share a pool.
		NewSlot:   newMemory,
		Create:    attach,
		Attach:    attach,
		Interrupt: func() { p.locked(p.dismissWaiters) },
		Release:   p.detach,
		Destroy:   p.destroy,
		Died:      func() { newState(p.use.File, futex).ringFirst() }, // Each waiter that leaves rings the next.

		// A pool has no system objects.
		Check:        func() error { return nil },
		Lost:         func() bool { return false },
		DestroyDraft: func(*file.File) error { return nil },
	})
	return p
}

func newMemory(size int) []byte {
	mem := new(memory)
	mem.size.Store(uint32(size))
	mem.largest.Store(uint32(size))
	return unsafe.Slice((*byte)(unsafe.Pointer(mem)), unsafe.Sizeof(*mem))
}

func (s *state) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// attach shares this process's state for the pool, and gives up the newly opened
// file if that state has one already.
func (p *handle) attach(futex wait.Futex) error {
	f := p.use.File
	poolsMu.Lock()
	defer poolsMu.Unlock()
	for s := range pools {
		if os.SameFile(s.file.Info, f.Info) {
			f.Release()
			p.state, p.use.File = s, s.file
			s.users++
			return nil
		}
	}
	if err := (system{}).raiseDescriptor(f); err != nil {
		return err
	}
	p.state = newState(f, futex)
	p.users = 1
	pools[p.state] = true
	return nil
}

// detach gives back the handle's permits. The last handle releases the file.
func (p *handle) detach() {
	p.locked(func() {
		for index, permit := range p.held {
			if permit.pool.handle == p {
				p.unlock(index)
			}
		}
		p.serve()
	})
	poolsMu.Lock()
	defer poolsMu.Unlock()
	p.users--
	if p.users == 0 {
		delete(pools, p.state)
		p.listener.Wait()
		p.file.Release()
	}
}

// destroy holds every permit while it marks the pool, so no one else has one.
func (p *handle) destroy(why file.Death) error {
	f := p.use.File
	if f.State() != nil {
		return nil
	}
	if locked, err := file.Sys.Lock(f, PermitBytes, base.MaxLen); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("%w: a permit is held", ErrBusy)
	}
	defer file.Sys.Unlock(f, PermitBytes, base.MaxLen)
	p.use.MarkDead(why)
	return nil
}
