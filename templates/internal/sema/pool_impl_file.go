//go:build sema_permits && sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"unsafe"
)

// A pool's file names no system object, and a restart drops all its locks, so a
// pool is never dead until it is removed.

const poolNoun semNoun = "pool"

// poolABI leaves out the back end, so builds with different ones share a pool.
func poolABI() string { return "pool " + semPlatform() }

var (
	poolsMu sync.Mutex
	pools   = map[*poolState]bool{} // those that this process has open
)

func newPoolHandle(path string) *poolHandle {
	p := new(poolHandle)
	p.use.path = path
	p.use.contents = semContents{
		noun:      poolNoun,
		abi:       poolABI(),
		newSlot:   newPoolMemory,
		create:    func(Config) error { return p.attach() },
		attach:    p.attach,
		interrupt: p.interrupt,
		release:   p.detach,
		check:     func() error { return nil },
		lost:      func() bool { return false },
		destroy:   p.destroy,
		died:      func() {},
	}
	return p
}

func newPoolMemory(size int) []byte {
	mem := new(poolMemory)
	mem.size.Store(uint32(size))
	mem.largest.Store(uint32(size))
	return unsafe.Slice((*byte)(unsafe.Pointer(mem)), unsafe.Sizeof(*mem))
}

func openPool(path string) (*Pool, error) {
	p := newPoolHandle(path)
	return p.start(p.use.open(semDeadline()))
}

func openOrCreatePool(path string, c Config) (*Pool, error) {
	p := newPoolHandle(path)
	return p.start(p.use.openOrCreate(c))
}

func removePool(path string) error { return removePoolAndBells(path, Remove) }

func removePoolAndBells(path string, removeSet func(string) error) error {
	p := newPoolHandle(path)
	p.use.contents.destroy = func(why uint32) error {
		if err := p.destroy(why); err != nil {
			return err
		}
		if err := removeSet(poolBellPath(path)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	return p.use.remove()
}

// start hands a pool to the program, unless opening it failed with err.
func (p *poolHandle) start(err error) (*Pool, error) {
	if err != nil {
		return nil, err
	}
	p.use.watch()
	p.firstOpen.Do(p.openBells)
	pool := &Pool{p}
	// A permit that is held keeps its Pool reachable, so this never takes one away.
	runtime.SetFinalizer(pool, (*Pool).closePool)
	return pool, nil
}

func (p *Pool) closePool() error {
	runtime.SetFinalizer(p, nil)
	return poolError("close", p.impl.use.path, p.impl.use.close())
}

// attach shares this process's state for the pool, and gives up the newly opened
// file if that state has one already.
func (p *poolHandle) attach() error {
	f := p.use.file
	poolsMu.Lock()
	defer poolsMu.Unlock()
	for s := range pools {
		if os.SameFile(s.file.info, f.info) {
			f.release()
			p.poolState, p.use.file = s, s.file
			s.users++
			return nil
		}
	}
	path := absolutePath(f.path)
	p.poolState = &poolState{
		file: f, mem: (*poolMemory)(unsafe.Pointer(&f.mem[semHeaderSize])), users: 1, held: map[int]*Permit{}, seat: -1,
		path: path, root: newSemLandmark(filepath.VolumeName(path) + "/"),
	}
	pools[p.poolState] = true
	return nil
}

func (p *poolHandle) interrupt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for e := p.waiters.Front(); e != nil; {
		w := e.Value.(*poolWaiter)
		e = e.Next()
		if w.pool.impl == p {
			p.dequeue(w)
			w.ended = true
			w.interrupt()
		}
	}
}

// detach gives back the handle's permits. The last handle releases the file.
func (p *poolHandle) detach() {
	poolsMu.Lock()
	defer poolsMu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	for index, permit := range p.held {
		if permit.pool.impl == p {
			p.giveBack(index)
		}
	}
	p.ringFirst()
	p.users--
	if p.users > 0 {
		return
	}
	delete(pools, p.poolState)
	p.released = true
	p.file.release()
	if p.bells != nil {
		_ = p.bells.Close() // It fails only the second time.
		p.bells = nil
	}
}

// destroy holds every permit while it marks the pool, so no one else has one.
func (p *poolHandle) destroy(why uint32) error {
	f := p.use.file
	if f.state() != nil {
		return nil
	}
	if locked, err := f.lockBytes(poolPermitBytes, MaxLen); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("%w: a permit is held", ErrBusy)
	}
	defer f.unlockBytes(poolPermitBytes, MaxLen)
	p.use.markDead(why)
	return nil
}
