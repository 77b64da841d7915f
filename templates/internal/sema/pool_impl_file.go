//go:build sema_permits && sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"
	"unsafe"
)

// Creating, opening and removing pools.
//
// A pool's file has a set's header, and is made and watched in the same way. It
// names no system object, and a restart drops all its locks, so a pool is never
// dead until it is removed.

const poolFileSize = semHeaderSize + int64(unsafe.Sizeof(poolMemory{}))

// poolABI leaves out the back end, so builds with different ones share a pool.
func poolABI() string { return "pool " + semPlatform() }

var (
	poolsMu sync.Mutex
	pools   []*poolState // those that this process has open
)

func findPool(info fs.FileInfo) *poolState {
	for _, s := range pools {
		if os.SameFile(s.file.info, info) {
			return s
		}
	}
	return nil
}

// This is an initialiser, and not an init function, so that it comes before any of those.
var _ = func() bool {
	closeSemFile = keepLocks
	return true
}()

// keepLocks closes a file, unless it is a pool's that this process has open.
// Where locks belong to the process, closing any of a file's descriptors drops them all.
func keepLocks(f *semFile) {
	poolsMu.Lock()
	defer poolsMu.Unlock()
	if s := findPool(f.info); s != nil {
		s.spare = append(s.spare, f.fd)
	} else {
		_ = f.fd.Close() // Nothing is buffered, so nothing can be lost.
	}
}

// usePool returns this process's state for the pool at path.
func usePool(path string) (s *poolState, err error) {
	info, _ := identify(path)
	if s = sharePool(info, nil); s != nil {
		return s, nil
	}
	f, err := readSemFile(path, os.O_RDWR)
	if err != nil {
		return nil, explainFileError(err)
	}
	switch {
	case f.abi() != poolABI():
		err = fmt.Errorf("%w: it is not a pool for this system, but was made for %q; once no program is using it, run: semaconf remove %s", ErrMismatch, f.abi(), semQuote(path))
	case f.info.Size() != poolFileSize:
		err = errSemDamaged("the file is truncated or damaged")
	default:
		err = f.mapMemory(poolFileSize)
	}
	if err != nil {
		f.release()
		return nil, explainFileError(err)
	}
	fresh := &poolState{file: f, mem: (*poolMemory)(unsafe.Pointer(&f.mapping.mem[semHeaderSize])), held: map[int]*Permit{}, seat: -1}
	f.watch()
	if s = sharePool(f.info, fresh); s != fresh { // Another goroutine has just opened it too.
		f.endUse(nil)
	}
	return s, nil
}

// sharePool adds a user to the state of the pool that info describes. If this
// process has none, it adopts fresh, which may be nil.
func sharePool(info fs.FileInfo, fresh *poolState) *poolState {
	poolsMu.Lock()
	defer poolsMu.Unlock()
	s := findPool(info)
	if s == nil && fresh != nil {
		s, pools = fresh, append(pools, fresh)
	}
	if s != nil {
		s.users++
	}
	return s
}

// endUse undoes usePool. The last user closes the files.
func (s *poolState) endUse() {
	poolsMu.Lock()
	if s.users--; s.users > 0 {
		poolsMu.Unlock()
		return
	}
	for i := range pools {
		if pools[i] == s {
			pools[i], pools = pools[len(pools)-1], pools[:len(pools)-1]
			break
		}
	}
	for _, fd := range s.spare {
		_ = fd.Close() // Nothing is buffered, so nothing can be lost.
	}
	poolsMu.Unlock()
	s.file.endUse(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bells != nil {
		_ = s.bells.Close() // It fails only the second time.
		s.bells = nil
	}
}

func openPool(path string) (*Pool, error) {
	s, err := usePool(path)
	if err != nil {
		return nil, err
	}
	if err := s.file.state(); err != nil {
		s.endUse()
		return nil, fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	s.firstOpen.Do(s.openBells)
	return &Pool{poolHandle{poolState: s, path: path}}, nil
}

func openOrCreatePool(path string, c PoolConfig) (pool *Pool, err error) {
	deadline := semDeadline()
	err = semRetry(deadline, func() (err error) {
		if pool, err = openPool(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := createPool(path, c, deadline); err != nil && !errors.Is(err, errFileExists) {
			return err
		}
		return fmt.Errorf("%w other processes to stop removing the pool", errSemWaiting)
	})
	if err == nil && pool.impl.file.isNotPrivate(c.Mode) {
		err = pool.impl.file.errNotMine()
		_ = pool.Close() // The refusal is the error to report.
		return nil, err
	}
	return pool, err
}

// createPool makes the file of a pool, unless a live one is at path.
func createPool(path string, c PoolConfig, deadline time.Time) error {
	draft, unlock, err := lockPath(path, deadline)
	if err != nil {
		return err
	}
	defer unlock()
	// A killed RemovePool may have left its work half done.
	err = destroyPool(path, true, func(string) error { return nil }, deadline)
	if !errors.Is(err, fs.ErrNotExist) && err != nil {
		return err
	}
	_ = Remove(poolBellPath(path)) // An earlier pool's bells may have another mode.
	f, err := newDraft(draft, path, 1, poolABI(), poolFileSize)
	if err != nil {
		return err
	}
	defer f.release()
	mem := (*poolMemory)(unsafe.Pointer(&f.mapping.mem[semHeaderSize]))
	mem.size.Store(uint32(c.Size))
	mem.largest.Store(uint32(c.Size))
	if err = f.publish(draft, c.Mode, deadline); err != nil {
		_ = os.Remove(draft) // If the draft stays, the next holder of the lock removes it.
	}
	return explainFileError(err)
}

// removePool uses removeSet for the bells.
func removePool(path string, removeSet func(string) error) error {
	deadline := semDeadline()
	unlock, err := lockPathToRemove(path, deadline)
	if err != nil {
		return err
	}
	defer unlock()
	return destroyPool(path, false, removeSet, deadline)
}

// destroyPool marks the pool first and deletes its file last, so that a second
// call finishes the work of one that was killed. With onlyFinish, that is all it does.
func destroyPool(path string, onlyFinish bool, removeSet func(string) error, deadline time.Time) error {
	return semRetry(deadline, func() error {
		s, err := usePool(path)
		if err != nil {
			return err
		}
		defer s.endUse()
		f := s.file
		s.mu.Lock()
		defer s.mu.Unlock()
		if onlyFinish && f.removed.Load() == 0 {
			return errSemPathTaken
		} else if !f.isMine() && currentUser() != 0 {
			return f.errNotMine()
		}
		if locked, err := lockBytes(f.fd, poolRemovalByte, 1); err != nil {
			return err
		} else if !locked {
			return fmt.Errorf("%w another process that is removing the pool, which may be stopped", errSemWaiting)
		}
		defer unlockBytes(f.fd, poolRemovalByte, 1)
		if now, _ := identify(path); !os.SameFile(now, f.info) {
			return fmt.Errorf("%w other processes to stop replacing the pool", errSemWaiting)
		}
		if err := s.markRemoved(); err != nil {
			return err
		}
		// Removing the bells wakes the waiters.
		bellErr := removeSet(poolBellPath(path))
		if err := deleteFile(path); err != nil {
			return withoutPath(err)
		} else if bellErr != nil && !errors.Is(bellErr, fs.ErrNotExist) {
			return fmt.Errorf("the pool is gone, but its doorbells remain: %w", bellErr)
		}
		return nil
	})
}

// markRemoved holds every permit while it marks the pool, so no one else has one.
func (s *poolState) markRemoved() error {
	if s.file.removed.Load() != 0 {
		return nil
	}
	if len(s.held) > 0 {
		return fmt.Errorf("%w: this process holds a permit", ErrBusy)
	}
	if locked, err := lockBytes(s.file.fd, poolPermitBytes, MaxLen); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("%w: a permit is held", ErrBusy)
	}
	defer unlockBytes(s.file.fd, poolPermitBytes, MaxLen)
	s.file.markDead(semRemoved)
	return nil
}
