//go:build sema_permits && sema

package sema

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Each seat has a doorbell: one semaphore of a set that is kept beside the pool.
// A ring only tells a waiter to look again, so one that is lost costs only time.

// poolBellCount is generous where semaphores cost only memory. Seats beyond it share bells.
func poolBellCount() int {
	if backendKind == "unnamed" {
		return 256
	}
	return 16
}

// poolBellPath returns the path of the bells for the pool at path.
func poolBellPath(path string) string {
	dir, name := filepath.Split(path)
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return fmt.Sprintf("%s.sema-%016x.bells", dir, hash.Sum64())
}

// openBells gives the pool its bells if it can. They may be hidden by a
// container, or made by another back end, and the pool works without them.
func (s *poolState) openBells() {
	f, path := s.file, poolBellPath(s.path)
	var bells *Set
	if f.isMine() { // Only the owner makes them, so that the owner can remove them.
		bells, _ = OpenOrCreate(path, Config{Len: poolBellCount(), Mode: f.info.Mode().Perm()})
	} else {
		bells, _ = Open(path)
	}
	if bells == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released || f.state() != nil {
		// If the pool was removed meanwhile, these bells would be left behind.
		if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
			_ = Remove(path)
		}
		_ = bells.Close()
		return
	}
	s.bells = bells
}

// dropBells gives up bells that have failed. If they were deleted from outside,
// it makes new ones, in the background because that can take time.
func (s *poolState) dropBells(bells *Set, err error) {
	if s.bells != bells {
		return
	}
	s.bells = nil
	again := errors.Is(err, ErrRemoved) && s.file.state() == nil
	go func() {
		_ = bells.Close()
		if again && s.root.unchanged() {
			s.openBells()
		}
	}()
}

func (s *poolState) bellFor(seat int) *Semaphore { return s.bells.At(seat % s.bells.Len()) }

// ringFirst tells the first waiter in any process that a permit may be free.
func (s *poolState) ringFirst() {
	if s.file.state() != nil {
		return
	}
	seat, _ := s.firstSeat()
	if seat < 0 || s.bells == nil {
		return
	}
	// Taking back an earlier ring keeps unheard ones from piling up.
	_, err := s.bellFor(seat).TryWait()
	if err == nil {
		err = s.bellFor(seat).Post()
	}
	if err != nil {
		s.dropBells(s.bells, err)
	}
}

// listen lets go of mu until this process's bell rings, or for a while if it has
// none. It reports whether the bell rang. So does rung, of the last call.
func (s *poolState) listen(ctx context.Context, rung bool) bool {
	bells, limit := s.bells, poolRecheck
	var bell *Semaphore
	if first, _ := s.firstSeat(); bells == nil {
		limit = poolPollPeriod
	} else if rung && s.seat >= 0 && first >= 0 && first != s.seat && s.bellFor(first) == s.bellFor(s.seat) {
		// That ring was for a seat that shares our bell. Pass it on, and stay
		// away from the bell for a moment so as not to take it again.
		s.ringFirst()
		limit = time.Millisecond
	} else if s.seat >= 0 {
		bell = s.bellFor(s.seat)
	}
	s.mu.Unlock()
	if bell == nil {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		<-ctx.Done()
		s.mu.Lock()
		return false
	}
	err := bell.Wait(ctx)
	if s.mu.Lock(); err != nil && ctx.Err() == nil {
		s.dropBells(bells, err)
	}
	return err == nil
}
