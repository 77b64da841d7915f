package pool

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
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
	entryBytes  = file.LockByte + 1    // one for each entry in the queue
	PermitBytes = entryBytes + entries // one for each permit
)

// memory follows the header in the pool's file.
type memory struct {
	size        atomic.Uint32
	largest     atomic.Uint32 // the largest size so far
	hint        atomic.Uint32 // a permit that is likely to be free
	tickets     atomic.Uint32 // the last ticket that was drawn
	entriesUsed atomic.Uint32 // no entry from this one on has been used yet
	releases    atomic.Uint32 // raised after permits have been given back
	hasTwoNames atomic.Uint32 // not zero once awaitHolders has waited in vain
	_           [file.LineSize - 28]byte
	entries     [entries]entry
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
// share it, so that the process has one descriptor, and one entry in the queue.
type state struct {
	file  *file.File
	futex wait.Futex // nil if waiters must poll

	gate    sync.Mutex // see lockedInTurn
	mu      sync.Mutex
	mem     *memory
	handles map[*handle]bool // through these, a permit that is held keeps its Pool reachable
	held    spanSet
	names   []*nameLock // one for each path that it was opened by, or moved to

	first, last *waiter     // the ends of this process's queue
	heaviest    int         // no waiter needs more permits than this
	entry       int         // the index of this process's queue entry, or -1
	recheck     *time.Timer // calls serve while there are waiters
	isDue       bool        // recheck is about to fire
	isPoller    bool        // the pool is counted in pollers
	listener    listenerState
}

var (
	poolsMu sync.Mutex
	pools   = map[uint64][]*state{} // those that this process has open, by inode
)

func inodeOf(info fs.FileInfo) uint64 {
	_, inode := file.Sys.FileID(info)
	return inode
}

func newState(f *file.File, futex wait.Futex) *state {
	if futex != nil && !futex.Available() {
		futex = nil
	}
	mem := (*memory)(unsafe.Pointer(&f.Mem[file.HeaderSize]))
	return &state{file: f, futex: futex, mem: mem, handles: map[*handle]bool{}, entry: -1}
}

// A handle is one Pool. Its exported methods are those of [file.Contents], which documents them.
type handle struct {
	*state
	use        file.Use
	name       *nameLock
	isAttached bool // it is one of the state's handles
	permits    map[*Permit]bool
	waiting    int // how many of the state's waiters came through it
	opener     Opener
}

// abi leaves out the back end, so builds with different ones share a pool.
func abi() string { return "pool " + file.Platform() }

func newHandle(o Opener) *handle {
	p := &handle{permits: map[*Permit]bool{}, opener: o}
	p.use = file.Use{Contents: p, Noun: Noun, ABI: abi(), SlotSize: memorySize, Path: o.Path, Limit: wait.Within(wait.Patience)}
	return p
}

const memorySize = int(unsafe.Sizeof(memory{}))

// fill writes every byte of a new pool, since touching a hole on a full file system would raise SIGBUS.
func (p *handle) fill(f *file.File) error {
	f.Header = file.NewHeader(1, f.Owner(), abi())
	mem := new(memory)
	mem.size.Store(uint32(larger(p.opener.Size, 1)))
	mem.largest.Store(mem.size.Load())
	_, err := f.FD.WriteAt(append(f.Encode(), unsafe.Slice((*byte)(unsafe.Pointer(mem)), memorySize)...), 0)
	return file.Sys.Explain(err)
}

// Build keeps a new pool from being put at a path whose name lock a previous pool still holds.
func (p *handle) Build() error {
	trial := &state{file: p.use.File}
	name, err := trial.holdName(p.use.Path)
	if err != nil {
		return err
	}
	name.close()
	if err := p.fill(p.use.File); err != nil {
		return err
	}
	return p.use.File.Map(file.HeaderSize + memorySize)
}

func (p *handle) Check() error { return p.use.File.State() }
func (p *handle) Interrupt()   { p.locked(p.dismissOwn) }

// WakeAll wakes the first waiter. Each that leaves wakes the next.
func (p *handle) WakeAll() { newState(p.use.File, p.opener.Futex).notifyFirst() }

// DestroyDraft refuses a draft that names system objects, as that is not a pool's.
func (p *handle) DestroyDraft(draft *file.File) error {
	if draft.NamesObjects() {
		return draft.CheckABI(abi())
	}
	return nil
}

// locked calls do with mu held. If the file turns out to be truncated, the pool gets
// memory of its own and do is called again, when it will find the pool dead.
func (s *state) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.file.Shield(do) {
		s.mem = new(memory)
		s.dismissWaiters()
		do()
	}
}

// lockedInTurn is locked, for goroutines that join or leave the queue. There may be thousands, so
// they take gate before mu. A goroutine that releases a permit then waits for at most one of them.
func (s *state) lockedInTurn(do func()) {
	s.gate.Lock()
	defer s.gate.Unlock()
	s.locked(do)
}

// failure is use.State, for a caller that holds mu. Such a caller is inside Shield already,
// so it can read the dead flag without the cost of a second Shield.
func (p *handle) failure() error {
	if p.use.IsUsable() {
		return nil
	}
	return p.use.State()
}

// stateFor returns this process's state for a file, if it has one. The caller holds poolsMu.
func stateFor(info fs.FileInfo) *state {
	for _, s := range pools[inodeOf(info)] {
		if os.SameFile(s.file.Info, info) && s.file.State() == nil { // A truncated file may have been filled again.
			return s
		}
	}
	return nil
}

// share joins this process's state for the pool, if there is one, without opening the file again.
// Otherwise many opens at once would each have a descriptor and a flock, which the kernel keeps in a list.
func (p *handle) share() bool {
	poolsMu.Lock()
	isFirst := len(pools) == 0
	poolsMu.Unlock()
	if isFirst {
		return false
	}
	info, err := file.Sys.Identify(p.use.Path)
	if err != nil {
		return false
	}
	poolsMu.Lock()
	defer poolsMu.Unlock()
	s := stateFor(info)
	return s != nil && info.Size() >= int64(len(s.file.Mem)) && p.join(s) == nil
}

// Attach makes this process's state for the pool, or gives up the newly opened file if there is one already.
func (p *handle) Attach() (err error) {
	f := p.use.File
	if p.opener.isTry && isFlockedByProgram(f) {
		return errLockedByProgram
	}
	if err = p.use.Join(f); err == nil {
		err = f.State() // It may have been flagged dead just before we were counted.
	}
	if err != nil {
		return err
	}
	poolsMu.Lock()
	defer poolsMu.Unlock()
	if s := stateFor(f.Info); s != nil {
		if err = p.join(s); err == nil {
			f.Release()
		}
		return err
	}
	closeLow := func(low *os.File) { file.Sys.Close(&file.File{FD: low, Info: f.Info}) }
	if f.FD, err = system.raised(f.FD, closeLow); err != nil {
		return err
	}
	s := newState(f, p.opener.Futex)
	if err = p.join(s); err == nil {
		pools[inodeOf(f.Info)] = append(pools[inodeOf(f.Info)], s)
	}
	return err
}

// join makes p one of the state's handles. The caller holds poolsMu.
func (p *handle) join(s *state) (err error) {
	p.state = s
	s.locked(func() {
		if p.name, err = s.holdName(p.use.Path); err == nil {
			p.name.handles++
			s.handles[p], p.isAttached, p.use.File = true, true, s.file
		}
	})
	return err
}

// Release gives back the handle's permits. The last handle releases the file.
func (p *handle) Release() {
	if !p.isAttached {
		p.use.File.Release()
		return
	}
	p.locked(func() {
		var all []span
		for permit := range p.permits {
			all = append(all, permit.spans...)
			delete(p.permits, permit)
		}
		sortSpans(all) // In any other order, the kernel would split its ranges, and search them all each time.
		p.giveBack(all)
		p.serve()
	})
	if p.leave() {
		p.releaseFile()
	}
}

// leave reports whether p was the pool's last handle. If so, no other can find the state any more.
func (p *handle) leave() (wasLast bool) {
	poolsMu.Lock()
	defer poolsMu.Unlock()
	p.locked(func() {
		p.name.handles--
		delete(p.handles, p)
		p.isAttached, wasLast = false, len(p.handles) == 0
		for _, n := range p.names {
			n.isStale = n.isStale || wasLast
		}
		p.dropStaleNames()
	})
	if wasLast {
		inode := inodeOf(p.file.Info)
		if pools[inode] = slices.DeleteFunc(pools[inode], func(s *state) bool { return s == p.state }); len(pools[inode]) == 0 {
			delete(pools, inode)
		}
	}
	return wasLast
}

func (p *handle) Looked(isAtPath bool) {
	p.locked(func() {
		p.name.isStale = !isAtPath
		p.follow(!isAtPath)
		p.dropStaleNames()
		if p.use.State() != nil {
			p.dismissOwn()
		}
	})
}

// Destroy holds every permit while it sets the dead flag, so no one else has one.
func (p *handle) Destroy(why file.Death) error {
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
	p.use.FlagDead(why)
	return nil
}
